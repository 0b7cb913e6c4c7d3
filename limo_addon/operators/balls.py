import bpy
from bpy.props import EnumProperty

from .. import LimoError, api
from ..jobs import Job
from .estimate import FootageOperator


class LIMO_OT_measure_balls(FootageOperator, bpy.types.Operator):
    """Make the light that the footage's chrome and grey balls show the scene's world"""

    bl_idname = "limo.measure_balls"
    bl_label = "Light from Balls"

    def start(self, context: bpy.types.Context) -> Job[api.Lighting]:
        settings, balls = context.scene.limo, {}
        for name in ("chrome", "grey"):
            mark = getattr(settings, f"{name}_mark")
            balls[name] = {"AUTO": "auto", "MARKED": mark, "NONE": "none"}[getattr(settings, name)]
            if balls[name] is None:
                raise LimoError(f"Choose an object to mark the {name} ball")
        finishes = {"reflectance": settings.reflectance, "albedo": settings.albedo}
        return api.measure_balls_job(**balls, **finishes, **self.arguments(context.scene))


class LIMO_OT_mark_ball(bpy.types.Operator):
    """Add an Empty. Looking through the camera, move and scale it to cover the ball"""

    bl_idname = "limo.mark_ball"
    bl_label = "Mark Ball"
    bl_options = {"UNDO"}

    ball: EnumProperty(items=[("chrome", "Chrome", ""), ("grey", "Grey", "")])

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            mark = api.add_ball_mark(f"{self.ball.title()} ball", scene=context.scene)
        except LimoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        setattr(context.scene.limo, self.ball, "MARKED")
        setattr(context.scene.limo, f"{self.ball}_mark", mark)
        for selected in context.selected_objects:
            selected.select_set(False)
        mark.select_set(True)
        context.view_layer.objects.active = mark
        return {"FINISHED"}
