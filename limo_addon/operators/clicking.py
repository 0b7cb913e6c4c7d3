"""Collecting clicks on the plate, in the 3D Viewport's camera view, before a job."""

import math

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

from .running import JobOperator

_NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


def look_through_camera(context: bpy.types.Context) -> None:
    space = context.space_data
    if space and space.type == "VIEW_3D" and space.region_3d.view_perspective != "CAMERA":
        view, regions = space.region_3d, {region.type: region for region in context.area.regions}
        view.view_perspective = "CAMERA"
        with context.temp_override(region=regions["WINDOW"]):
            bpy.ops.view3d.view_center_camera()
        # Clear of the sidebar, which lies over the view. The frame's size is (zoom / 50 + √2)².
        covered = regions["UI"].width / regions["WINDOW"].width
        size = (view.view_camera_zoom / 50 + math.sqrt(2)) * math.sqrt(max(1 - covered, 0.3))
        view.view_camera_zoom = 50 * (size - math.sqrt(2))
        view.view_camera_offset[0] = covered / size**2


def plate_point(name: str) -> object:
    description = "From 0 to 1, from the plate's top left"
    return bpy.props.FloatVectorProperty(
        name=name, description=description, size=2, options={"SKIP_SAVE"}
    )


class ClickOperator(JobOperator):
    """A mix-in. A script sets the properties that the clicks would."""

    bl_options = {"UNDO"}

    def prompts(self) -> dict[str, str]:
        """What to click, by the property that takes it."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not (context.scene.camera and context.area and context.area.type == "VIEW_3D"):
            self.report({"ERROR"}, "This needs a camera and a 3D Viewport: press Set Up Shot")
            return {"CANCELLED"}
        look_through_camera(context)
        self._wanted = list(self.prompts().items())
        self._prompt(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not self._wanted:
            return super().modal(context, event)
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if (event.type, event.value) != ("LEFTMOUSE", "PRESS"):
            return {"PASS_THROUGH"} if event.type in _NAVIGATION else {"RUNNING_MODAL"}
        if point := _on_plate(context, event):
            setattr(self, self._wanted.pop(0)[0], point)
            self._prompt(context)
        return {"RUNNING_MODAL"} if self._wanted else self.begin(context)

    def cancel(self, context: bpy.types.Context) -> None:
        if not self._wanted:
            return super().cancel(context)
        self._wanted = []
        self._prompt(context)

    def _prompt(self, context: bpy.types.Context) -> None:
        text = f"Click {self._wanted[0][1]}. Esc cancels" if self._wanted else None
        if context.area:
            context.area.header_text_set(text)
        context.window.cursor_modal_set(
            "CROSSHAIR"
        ) if text else context.window.cursor_modal_restore()


def _on_plate(context: bpy.types.Context, event: bpy.types.Event) -> tuple[float, float] | None:
    region = next(region for region in context.area.regions if region.type == "WINDOW")
    view, camera = context.space_data.region_3d, context.scene.camera
    if view.view_perspective != "CAMERA":
        look_through_camera(context)
        return None
    frame, matrix = camera.data.view_frame(scene=context.scene), camera.matrix_world.normalized()
    (right, bottom), (left, top) = (
        location_3d_to_region_2d(region, view, matrix @ frame[corner]) for corner in (1, 3)
    )
    u = (event.mouse_x - region.x - left) / (right - left)
    v = (event.mouse_y - region.y - top) / (bottom - top)
    return (u, v) if 0 <= u <= 1 and 0 <= v <= 1 else None
