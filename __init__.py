"""The extension's entry point. Blender requires it here, beside the manifest."""


def register() -> None:
    from .limo_addon import registration

    registration.register()


def unregister() -> None:
    from .limo_addon import registration

    registration.unregister()
