"""Where a search keeps its trials: a file of its own, or a database that workers share."""

import re
import sqlite3
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import optuna
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import IntegrityError, OperationalError, ProgrammingError, SQLAlchemyError
from sqlalchemy.pool import QueuePool

from ssae_jax.errors import InputError

MISSED_BEATS = 3
ATTEMPTS = 4  # to open a database whose tables another worker may be creating


def retry(study: optuna.Study, trial: FrozenTrial) -> None:
    study.enqueue_trial(trial.params)


class Ledger:
    """An Optuna study, and the signs of life of the trials that this worker runs in it."""

    def __init__(self, storage: RDBStorage, name: str) -> None:
        self.storage = storage
        self.seen: set[int] = set()  # the numbers of trials that are known to have a heartbeat
        self.study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)

    @classmethod
    def in_file(cls, path: Path, name: str) -> Self:
        """A study with one worker. Whatever runs in it was cut off, and is run again."""
        path.parent.mkdir(exist_ok=True)
        # Not in the URL: the versions of SQLAlchemy disagree on how a path is quoted there.
        engine = {"creator": partial(sqlite3.connect, path, check_same_thread=False), "poolclass": QueuePool}
        ledger = cls(RDBStorage("sqlite://", engine_kwargs=engine), name)
        for trial in ledger.study.get_trials(states=[TrialState.RUNNING]):
            ledger.study.tell(trial.number, state=TrialState.FAIL)
            retry(ledger.study, trial)
        return ledger

    def dedicate(self, subject: str) -> None:
        """Refuse a study whose trials were scored on other data or under other settings."""
        if self.study.user_attrs.get("subject", subject) != subject:
            raise InputError(
                f"the study {self.study.study_name} is of other data or settings; choose another --study"
            )
        self.study.set_user_attr("subject", subject)

    def revive(self) -> None:
        """Queue again the trials of workers that have fallen silent.

        Optuna waits for ever on a trial whose worker died before its first heartbeat, so each is given one.
        """
        for trial in self.study.get_trials(False, [TrialState.RUNNING]):
            if trial.number not in self.seen:
                self.seen.add(trial.number)
                self.beat(trial)
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            optuna.storages.fail_stale_trials(self.study)

    def ask(self) -> optuna.Trial:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that it sends no heartbeat
            trial = self.study.ask()
        self.beat(trial)
        return trial

    def beat(self, trial: optuna.Trial | FrozenTrial) -> None:
        if self.storage.heartbeat_interval:
            study = self.storage.get_study_id_from_name(self.study.study_name)
            self.storage.record_heartbeat(
                self.storage.get_trial_id_from_study_id_trial_number(study, trial.number)
            )

    @contextmanager
    def beating(self, trials: Sequence[optuna.Trial]) -> Iterator[None]:
        """Keep `trials` alive. Optuna does so only for trials that it runs one at a time."""
        stop = threading.Event()

        def keep_beating() -> None:
            while not stop.wait(self.storage.heartbeat_interval):
                for trial in trials:
                    self.beat(trial)

        threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


@contextmanager
def own(path: Path, name: str) -> Iterator[Ledger]:
    """A study in a file, which is closed when the block ends."""
    try:
        ledger = Ledger.in_file(path, name)
        try:
            yield ledger
        finally:
            ledger.storage.engine.dispose()
    except (SQLAlchemyError, StorageInternalError) as error:
        raise InputError(f"{path}: {str(error.__cause__ or error).splitlines()[0]}") from error


@contextmanager
def shared(url: str, name: str, heartbeat: int) -> Iterator[Ledger]:
    """A study in the database at `url`. No error that leaves the block holds the password."""
    try:
        yield Ledger(connect(url, heartbeat), name)
    except (SQLAlchemyError, StorageInternalError) as error:
        raise InputError(f"--storage: {without_password(str(error).splitlines()[0], url)}") from None


def connect(url: str, heartbeat: int, attempts: int = ATTEMPTS) -> RDBStorage:
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            return RDBStorage(
                re.sub("^postgres(ql)?://", "postgresql+psycopg://", url),
                engine_kwargs={"pool_pre_ping": True},
                heartbeat_interval=heartbeat,
                grace_period=MISSED_BEATS * heartbeat,
                heartbeat_stale_trial_callback=retry,
            )
    except ImportError:
        raise InputError(
            "--storage: its driver is missing; for PostgreSQL: pip install 'ssae-jax[postgres]'"
        ) from None
    except ValueError:
        raise InputError("--storage: not a URL like postgresql://user@host:5432/database") from None
    except IntegrityError, OperationalError, ProgrammingError, AssertionError:
        if attempts == 1:
            raise
    time.sleep(0.5)
    return connect(url, heartbeat, attempts - 1)


def without_password(text: str, url: str) -> str:
    """`text` less every piece of the password: one with a stray `@` ends up in a message as the host."""
    secrets = " ".join(re.findall(r"(?<=://)[^:/]*:(.*)@", url) + re.findall(r"password=([^&]*)", url))
    for piece in sorted(re.findall(r"[^\s@:/?]+", f"{secrets} {unquote(secrets)}"), key=len, reverse=True):
        text = text.replace(piece, "***")
    return text
