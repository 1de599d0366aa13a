"""Store a list as its changes, so that a thread takes space and time in line with its work."""

from langgraph.channels import DeltaChannel

_FEWEST_CHANGES = 16  # between two full copies


class ListOfChanges(DeltaChannel[list[object]]):
    """Makes a full copy once the changes since the last one are half as many as the items.

    At a fixed rate, the copies of a long list would fill the disk, or a short one would be slow to rebuild.
    """

    @property
    def snapshot_frequency(self) -> int:
        return max(_FEWEST_CHANGES, len(self.value) // 2 if self.is_available() else 0)

    @snapshot_frequency.setter
    def snapshot_frequency(self, fixed: int) -> None:
        """LangGraph's constructor sets one."""
