"""What a network reads of its tokens: word pieces, or vectors from a store."""
