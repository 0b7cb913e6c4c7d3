import bpy

from ..operators import running


def draw_running_job(layout: bpy.types.UILayout) -> bool:
    """A progress bar with a cancel button. False if nothing is running."""
    if running.current is None:
        return False
    status = running.current.status
    row = layout.row(align=True)
    row.progress(factor=status.done / max(status.total, 1), text=str(status))
    row.operator("limo.cancel", text="", icon="X")
    return True
