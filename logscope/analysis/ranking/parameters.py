"""The tuned numbers of ranking. Scores run from 0 to 1, and times are in microseconds."""

SECOND_US = 1_000_000

# What a score means
HIGH_SCORE = 0.8
"""A failure."""
MEDIUM_SCORE = 0.5
"""Likely a fault."""
LEAST_REPEATS = 3
"""Fewer lines may come together by chance, and show no pace."""
LONE_SCORE = 0.45
"""A line that may lead an incident, but makes only a low one alone."""
CREDIBLE_SCORE = 0.4
"""A weaker finding does not keep an incident going, and leads one only if there is no better finding."""
WORTH_SHOWING_SCORE = 0.3
"""A weaker finding is not given as a reason, unless the lead is weaker still."""

# Grouping
NEAR_US = 30 * SECOND_US
"""Trouble that begins this soon after other trouble is the same incident."""
LONGEST_SHIFT_US = 600 * SECOND_US
"""A changed rate or a silence may last for hours. Only this much of it draws other findings into its incident."""
UNTIMED_STEP_US = SECOND_US
"""In a log without stamps, each record counts as this long."""

# Choosing the lead
CLEAREST_SHARE = 0.8
"""Of the best score. A weaker error that came earlier may be routine."""
CAUSE_WITHIN_US = 60 * SECOND_US
"""A service may say what is wrong with it this long after its callers first complain."""
RIGHT_BEFORE_US = 5 * SECOND_US
"""A finding below the medium score leads a stronger one only if it comes at most this long before it."""
INSTANT_US = SECOND_US
"""Many logs stamp whole seconds, so the order of findings that are closer than this says little."""
SHIFT_ERROR_US = 15 * SECOND_US
"""A line this close to the estimated start of a shift may have begun it."""
ONSET_ERROR_DIVISOR = 4
"""The estimated start of a shift or a silence may be wrong by its length divided by this."""

# Scoring
AGREEMENT_WEIGHT = 0.3
"""Detectors often see the same lines, so a second opinion counts for only this much of its score."""
MAX_SCORED_TEMPLATES = 4
"""One failure sets off many messages. Templates past this many do not raise its score."""
ROUTINE_REPEATS = 4
"""This many incidents that begin with the same event make it routine."""
ROUTINE_FACTOR = 0.6
"""Takes any medium score down to low."""

# Explaining
MAX_REASONS = 7
"""As many as a reader takes in. The best finding of each detector is shown even past this."""
MAX_OPENING_REASONS = 4
"""The lead and the first lines after it, which tell how the failure spread."""
MAX_REASONS_PER_DETECTOR = 3
LEAST_DELAY_SHOWN_US = 2 * SECOND_US
"""A shorter delay after the lead may only be the rounding of stamps."""
AFTER_START_US = 120 * SECOND_US
"""A program that fails because it was started does so soon."""
AFTER_CHANGE_US = 600 * SECOND_US
"""A deploy, rollback or reload takes longer to do its harm."""
CHANGE_PREFERENCE_US = 60 * SECOND_US
"""A start this soon after a deploy is taken as part of it, so the deploy is named."""
