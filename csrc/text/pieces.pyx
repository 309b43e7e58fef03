"""Looking up the word pieces of a batch of sentences, and laying them out in the encoder's windows."""

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t
from libcpp.vector cimport vector

cdef enum:
    MOST_PIECES = 4
    EMPTY = -1
    SLOTS = 1 << 17  # in pairs, of which the first holds the word that was used last

NO_PIECE = EMPTY
PIECES_PER_WORD = MOST_PIECES

cdef struct Word:
    Py_hash_t key  # Python's salted 64-bit hash stands for the token, so that a slot is half a cache line
    int32_t pieces[MOST_PIECES]
    int16_t count, shape  # the count is 0 in an empty slot

cdef struct Positions:
    vector[int32_t] pieces, shapes


cdef class PieceCache:
    """Remembers the pieces of recent words, in a fixed space. The GIL guards it, so threads may share it."""

    cdef vector[Word] slots
    cdef int per_position, width, marker_shape, punctuation_shape
    cdef int32_t start_piece, end_piece

    def __cinit__(self, settings, int marker_shape, int punctuation_shape):
        self.slots.resize(SLOTS)
        self.per_position = MOST_PIECES if settings.pooled else 1
        self.width = settings.window - 2
        self.start_piece, self.end_piece = settings.start_piece, settings.end_piece
        self.marker_shape, self.punctuation_shape = marker_shape, punctuation_shape

    def windows(self, sentences, encode):
        """The buffers of a `Windows`, for pairs of tokens and punctuation flags.

        `encode(token)` gives the pieces and the shape of a word that is not in the cache.
        """
        cdef Positions sentence, batch
        cdef vector[int64_t] starts, lengths, token_positions
        cdef Word word
        cdef bytes punctuation
        cdef Py_ssize_t place
        for tokens, flags in sentences:
            punctuation = bytes(flags)
            sentence.pieces.clear()
            sentence.shapes.clear()
            starts.clear()
            for place in range(min(len(tokens), len(punctuation))):
                word = self.look_up(tokens[place], encode)
                starts.push_back(sentence.shapes.size())
                if punctuation[place]:
                    word.shape = self.punctuation_shape
                self.add(sentence, word.pieces, word.count, word.shape)
            self.slide(sentence, starts, batch, lengths, token_positions)
        return (
            PyByteArray_FromStringAndSize(<char*>batch.pieces.data(), batch.pieces.size() * sizeof(int32_t)),
            PyByteArray_FromStringAndSize(<char*>batch.shapes.data(), batch.shapes.size() * sizeof(int32_t)),
            PyByteArray_FromStringAndSize(<char*>lengths.data(), lengths.size() * sizeof(int64_t)),
            PyByteArray_FromStringAndSize(<char*>token_positions.data(), token_positions.size() * sizeof(int64_t)),
        )

    cdef Word look_up(self, token, encode) except *:
        cdef Py_hash_t key = hash(token)
        cdef Word* pair = &self.slots[key & (SLOTS - 2)]
        cdef Word word
        cdef int place
        if pair[0].key == key and pair[0].count:
            return pair[0]
        if pair[1].key == key and pair[1].count:
            word = pair[1]
        else:
            pieces, word.shape = encode(token)
            if not 0 < len(pieces) <= MOST_PIECES:
                raise ValueError(f"a word needs from 1 to {MOST_PIECES} pieces")
            word.key, word.count = key, len(pieces)
            for place in range(word.count):
                word.pieces[place] = pieces[place]
        pair[1] = pair[0]
        pair[0] = word
        return word

    cdef int add(self, Positions& positions, const int32_t* pieces, int count, int shape) except -1:
        """Append one word: a position for each piece, or one for them all."""
        cdef int place
        if self.per_position == 1:
            for place in range(count):
                positions.pieces.push_back(pieces[place])
                positions.shapes.push_back(shape)
            return 0
        positions.pieces.push_back(pieces[0])
        for place in range(1, MOST_PIECES - 1):
            positions.pieces.push_back(pieces[place] if place < count - 1 else EMPTY)
        # The ending, which carries the inflection, always takes the last place.
        positions.pieces.push_back(pieces[count - 1] if count > 1 else EMPTY)
        positions.shapes.push_back(shape)
        return 0

    cdef int slide(
        self, Positions& sentence, vector[int64_t]& starts, Positions& batch, vector[int64_t]& lengths,
        vector[int64_t]& token_positions,
    ) except -1:
        """Cover a sentence with overlapping windows. Each speaks for the tokens that are not near its cut edges."""
        cdef Py_ssize_t start, stop, done = 0, count = sentence.shapes.size(), margin = self.width // 8
        cdef size_t token = 0
        while done < count:
            start = max(0, min(done - margin, count - self.width))
            stop = min(count, start + self.width)
            done = stop if stop == count else stop - margin
            self.add(batch, &self.start_piece, 1, self.marker_shape)
            while token < starts.size() and starts[token] < done:
                token_positions.push_back(batch.shapes.size() + starts[token] - start)
                token += 1
            batch.pieces.insert(
                batch.pieces.end(),
                sentence.pieces.begin() + start * self.per_position,
                sentence.pieces.begin() + stop * self.per_position,
            )
            batch.shapes.insert(batch.shapes.end(), sentence.shapes.begin() + start, sentence.shapes.begin() + stop)
            self.add(batch, &self.end_piece, 1, self.marker_shape)
            lengths.push_back(stop - start + 2)
        return 0
