"""What only a tail needs, since it must speak before the evidence is complete.

In: incidents as they were ranked, and the latest diagnosis. Out: whether the tail is still learning, which incidents to
hold low or to raise, which earlier incident each grew from, and which are over. `tail.py` is the way in.
"""
