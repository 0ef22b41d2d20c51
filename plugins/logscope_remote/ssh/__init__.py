"""`ssh://HOST/PATH`: files on servers, through the user's ssh and the server's own `sh`. `hosts.py` is the way in."""
