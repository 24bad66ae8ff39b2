"""Where slides, models, vocabularies and the store meet: plan, encode, score, merge."""
