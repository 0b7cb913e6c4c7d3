"""Setting a scene up so that it renders CG and its shadows over the plate."""
