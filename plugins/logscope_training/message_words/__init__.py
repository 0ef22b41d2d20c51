"""Trains the model that judges what a message's words say.

In: log statements with the levels that their authors chose, and `messages.txt`. Out: the `message-words` model.
"""
