"""One file for each base scorer. `base.Scorer` says what they have in common."""
