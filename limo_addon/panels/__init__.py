"""Drawing only: no disk access, and no changes to the scene."""
