"""The numbers that the ranking model reads. Each runs from 0 to 1, and its type says which way it may count.

A trained model stores the names that it reads, so adding a number breaks no model. Changing one's meaning would.
"""

import math
from typing import Annotated, NamedTuple

For = Annotated[float, 1]
Against = Annotated[float, -1]
Either = Annotated[float, 0]


def scaled(amount: float, full: float) -> float:
    """From 0 to 1 on a logarithmic scale, on which `full` and anything more is 1."""
    return min(math.log1p(max(amount, 0)) / math.log1p(full), 1)


class GroupEvidence(NamedTuple):
    """Whether an error group is part of a failure."""

    # What its lines say
    warning: For
    """This level or worse, as are the next two."""
    error: For
    critical: For
    has_trace: For
    wrong_words: For
    failure_words: For
    grave_words: For
    never_routine: For
    unreachable: For
    credential: For
    timeout: For
    bad_reply: For
    failed_request: Either
    refused_request: Against
    # Its course
    lines: For
    errors: For
    """The same, if they are errors."""
    failed_calls: For
    seconds: For
    """In how many different seconds it was logged."""
    began: For
    late: For
    share_of_lines: For
    """Of its process's lines, while it lasted."""
    elsewhere: Against
    """How often the same message comes outside this group."""
    still_going: For
    over_for: Against
    lines_after: Against
    in_baseline: Against
    new_to_baseline: For
    # Its process
    while_starting: Against
    came_back: Against
    """The process said that it was ready, after the last of these lines."""
    callee_came_back: Against
    """The same of the service that they blame, or it has served since."""
    never_ready: For
    ends_the_file: For
    last_words: For
    deaths: For
    is_down: For
    says_stop: Either
    stayed_stopped: For
    unclean_exit: For
    services: Against
    """How many log it."""
    undated: Either
    # The rest of the log
    following: Either
    """A file that ends on an error may have ended because of it. A tail has only not heard the next line yet."""
    lines_before: Either
    log_lines: Either
    calm_before: For
    """Ordinary lines for each kind of error that came before it."""
    other_kinds: Against
    """Errors that began at other times. The more there are, the less one more means."""
    other_errors_rise: For
    requests_fail: For
    traffic_drops: For
    kinds_with_it: For
    services_with_it: For
    down_with_it: For
    during_a_restart: Against
    """It began with an orderly stop, and has not yet lasted longer than a restart does."""
    ended_with_a_start: Against
    """It was brief, and ended as some service became ready."""


class CauseEvidence(NamedTuple):
    """Whether an error group says what is wrong, beside the others of its failure. Its `GroupEvidence` counts too."""

    trouble: For
    delay: Against
    """After the first trouble of the failure."""
    too_early: Against
    follows_in_service: Against
    """How many troubled groups its own service began before it."""
    milder_in_service: Against
    is_death: For
    by_supervisor: Either
    tells_of_the_stop: For
    names_a_cause: For
    """It holds an exception or an error field."""
    bare_request: Against
    bare_status: Against
    """It only says that a callee answered with a 5xx."""
    service_is_blamed: For
    words: For
    blames_another: Either
    callee_has_trouble: Against
    of_the_suspect: For
    suspects_last_words: For
    """The suspect died on it, or it tells of the suspect's stop."""
    blames_the_suspect: For
    of_a_server: For
    echoed: For
    """Another service's errors repeat its words."""


class ServiceEvidence(NamedTuple):
    """Whether one incident started in this service."""

    # Its life
    died: For = 0
    died_on_a_call: Either = 0
    stopped: For = 0
    changed: For = 0
    """It was started, deployed or reloaded about when the trouble began."""
    new_messages: For = 0
    went_silent: For = 0
    busiest_silent: For = 0
    """Those behind a dead service fall silent too, but had no more traffic than it."""
    slowed_down: For = 0
    """It writes fewer ordinary lines than before."""
    serves_on: Against = 0
    """It writes as many ordinary lines as before."""
    # What others say of it
    blamed: For = 0
    """By others' failed calls, directly or passed on."""
    unreachable: For = 0
    answers_badly: Either = 0
    most_blamed: For = 0
    """Its share of all the failed calls."""
    blamed_and_unheard: For = 0
    """Calls to it fail, and it has written nothing since."""
    library_named: For = 0
    named_in_errors: For = 0
    gone_as_calls_fail: For = 0
    """It died, stopped or fell silent, while calls to an unknown address fail."""
    # What it says itself
    own_errors: For = 0
    own_failure_words: For = 0
    own_trace: For = 0
    share_of_errors: For = 0
    first_in_trouble: For = 0
    wrong_address: For = 0
    wrong_credential: For = 0
    turns_away: Either = 0
    """It is a server that refuses a password."""
    failed_calls: Either = 0
    calls_unknown: Either = 0
    """Its calls fail, to something that no line ties to a service."""
    failed_requests: Either = 0
    # Requests that pass through it
    first_error: For = 0
    skipped_step: For = 0
    added_time: For = 0
    clearest_change: For = 0
    # What other detectors found in its log
    slow_values: For = 0
    other_shift: For = 0
    # What it is
    has_no_log: Either = 0
    is_address: Against = 0
    is_server: Either = 0
    is_supervisor: Against = 0
    share_of_lines: Either = 0
