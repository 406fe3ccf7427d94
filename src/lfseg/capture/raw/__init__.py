"""The files of a raw lenslet image: the frames that calibrate it, and a picture of its lattice."""
