"""From a stream of passages to a stream of graphs, in batches and on several threads."""
