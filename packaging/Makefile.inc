# Man pages, completion, examples and what goes into the tarball.
