"""What mtool's validator asks of a line of MRP."""

import datetime
import json


def assert_passes_mtool(line):
    record = json.loads(line)
    assert record["id"] and record["input"]
    assert (record["flavor"], record["framework"], record["version"]) == (1, "ucca", 1.1)
    datetime.date.fromisoformat(record["time"])
    ids = [node["id"] for node in record["nodes"]]
    assert all(isinstance(name, int) for name in ids)
    for edge in record["edges"]:
        assert edge["source"] in ids and edge["target"] in ids and edge["source"] != edge["target"]
        assert edge["label"] in set("HAPSDGCEFNRTQLU")
        assert (edge.get("attributes"), edge.get("values")) in ((None, None), (["remote"], [True]))
    for node in record["nodes"]:
        incoming = [edge for edge in record["edges"] if edge["target"] == node["id"]]
        parents = {edge["source"] for edge in incoming if "values" not in edge}
        assert not incoming if [node["id"]] == record["tops"] else len(parents) == 1
        assert all(0 <= anchor["from"] <= anchor["to"] <= len(record["input"]) for anchor in node.get("anchors", []))
        if not any(edge["source"] == node["id"] for edge in record["edges"]):
            assert node.get("anchors") or node["properties"] == ["implicit"]
