"""A studio's lights: a key light beside the camera, a soft one at it, and the sky."""

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes

Sky = tuple[float, float, float]  # upwards, in the camera's axes

_AMBIENT, _SKY, _KEY, _HEADLIGHT, _GLOSS, _SHEEN = 0.24, 0.20, 0.47, 0.19, 0.30, 0.10
_KEY_DIRECTION = (-0.45, 0.60, 0.66)  # right, up, back
_HALFWAY = (-0.247, 0.329, 0.911)  # between the key light and the viewer


@kernel
def light(x: Lanes, y: Lanes, z: Lanes, sky: Sky) -> tuple[Lanes, Lanes]:
    """A colour's factor and its highlight, for a unit normal in the camera's axes."""
    key = x * _KEY_DIRECTION[0] + y * _KEY_DIRECTION[1] + z * _KEY_DIRECTION[2]
    upward, z = x * sky[0] + y * sky[1] + z * sky[2], simd.maximum(z, 0.0)
    diffuse = _AMBIENT + _SKY * (1 + upward) / 2 + _KEY / 1.25 * simd.maximum(key + 0.25, 0.0)
    glint = simd.maximum(x * _HALFWAY[0] + y * _HALFWAY[1] + z * _HALFWAY[2], 0.0)
    glint *= glint
    glint *= glint
    glint *= glint
    broad = glint * glint
    sharp = broad * broad * broad * broad
    gloss = _GLOSS * (0.75 * sharp + 0.25 * broad) + _SHEEN * (1 - z) * (1 - z) * (1 - z)
    return simd.minimum(diffuse + _HEADLIGHT * z, 1.04), gloss


def sky_of(axes: Array, up: Array) -> Sky:
    x, y, z = (axes @ up).tolist()
    return x, y, z
