"""Works out what happened in a stretch of the log: to each service, each kind of error and each request.

In: the log. Out: a `Diagnosis`. `reading` alone touches the log, and copies what the stages need into a `Window`, with
`names` for its services and `phrases` for what its lines say. Each stage then takes and returns plain data: `lives`
(starts, ports and deaths), `groups` (each kind of error), `blame` (whom failed calls point to) and `requests` (what
changed along request ids). `group_evidence` measures each group, and the `ranker` says how likely it is to be trouble.
"""
