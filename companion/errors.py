class KithError(Exception):
    """A fault that the owner can mend. Its message is one line that names the cause and the remedy."""


class ModelError(KithError):
    """The language model refused, failed or could not be reached."""


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
