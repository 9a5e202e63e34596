"""One module a command, each with a `main(args)`. They read, print and write; the maths lies below them."""
