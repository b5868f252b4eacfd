"""How people and their apps get credentials.

An address proves nothing here: no mail is sent, and any admin can invite any address or run a provider that vouches
for it. So a password or a provider's identity belongs to one membership, and so does every credential that follows.
"""
