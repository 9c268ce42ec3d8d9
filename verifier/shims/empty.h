// The main file of a precompiled header, whose contents all come from -include.
