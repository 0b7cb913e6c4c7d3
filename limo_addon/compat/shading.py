"""How shaders differ between Blender versions."""

import bpy


def physical_sky_radiance(sine: float) -> float:
    """The default Sky Texture's mean, without its disc, by the sine of the sun's elevation.

    Fitted to renders, to within 8%. From 5.0 the model scatters light more than once.
    """
    return 3.7 * sine**0.43 if bpy.app.version < (5, 0) else 5.8 * sine**0.5
