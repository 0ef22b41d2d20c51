"""Views of the whole log, which the viewer's pages and the reports both draw.

In: the log and its incidents. Out: plain data. `survey` gathers what the views share: each record's service
(`services`), the starts and exits (`life_events`), the diagnoses, and the `stretch` of time that matters. From a
survey, `lanes` counts each service over time, `chains` says who blames whom, and `errors` groups and judges the
errors. `trace` marks the application's frames in one record, and `request_path` follows one request across services.
"""
