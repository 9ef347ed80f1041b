"""The costliest kernels again, as OpenGL compute shaders.

They do the same arithmetic as the CPU's, so a movie looks the same whichever device drew each part.
Compute shaders use all of an H100 or H200, whose graphics pipeline has only 4 of its 132 units.
"""
