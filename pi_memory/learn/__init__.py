"""Has a language model read stored turns, and takes from its reply what their words bear out."""
