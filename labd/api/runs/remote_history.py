from labd.api.runs.remote import RemoteRuns
from labd.model.history import History, HistoryQuestion


class RemoteHistory(RemoteRuns):
    """Asks a daemon for a history."""

    def history(self, asked: HistoryQuestion) -> History:
        query = {key: value for key, value in vars(asked).items() if not isinstance(value, dict)}
        query |= {f"cell.{name}": value for name, value in asked.cell.items()}
        query |= {f"tag.{key}": value for key, value in asked.tags.items()}
        return self._as(History, self._ask("GET", "/history", params=query))
