"""The models behind one interface. Nothing outside this folder asks which one it has."""
