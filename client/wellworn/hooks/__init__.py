"""What coding agents run at each event.

    main -> agents/NAME -> respond -> spool          in the foreground, while the agent waits
    worker -> answers, trace, upload -> server       detached, one process a server, gone when the spool is empty

Start-up is most of a hook's cost, so the foreground imports only `json`, `os` and `re` from the standard library.
"""
