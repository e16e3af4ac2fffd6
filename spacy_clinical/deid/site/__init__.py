"""What a site tells the tagger: identifiers that it knows, patterns of its own, and words that may stay."""
