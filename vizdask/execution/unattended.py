"""What surrounds a run that nobody watches: its entry in the list, and the notice of its end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import InputError, VizdaskError
from vizdask.execution.execute import Result
from vizdask.execution.notify import Notifier
from vizdask.planning.plan import Options, campaign_of, output_of
from vizdask.store.run_list import ListedRun


def announced(options: Options, run: Callable[[Options, CampaignFile], Result]) -> Result:
    """Does `run`, which is listed meanwhile, and notifies of its end, whatever that is."""
    output = output_of(options, source := campaign_of(options))
    notifier = Notifier.of(source, output)
    listed = ListedRun.begin(source.name, source.document.path.resolve(), output.root)
    try:
        with notifying_of_errors(notifier), notifier.even_if_killed():
            result = run(options, source)
    except InputError:
        listed.forget()  # it was refused, so there was no run
        raise
    except BaseException as error:
        listed.end("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
        raise
    listed.end(result.state, is_over=False)
    notifier.send(result.state)
    listed.end(
        result.state
    )  # last, since `wait` must not end a batch job before its notice is sent
    return result


@contextmanager
def notifying_of_errors(notifier: Notifier) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        notifier.send("interrupted")
        raise
    except Exception as error:
        is_ours = isinstance(error, VizdaskError)
        notifier.send("failed", str(error) if is_ours else f"Internal error: {error!r}")
        raise
