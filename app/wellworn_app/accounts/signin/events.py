from wellworn_app.access.audit import Event


class SignInEvent(Event):
    SIGNED_IN = "sign_in.succeeded"
    REFUSED = "sign_in.refused"
    SIGNED_OUT = "sign_in.ended"
    LINK_ISSUED = "sign_in.link_issued"
    PASSWORD_SET = "password.set"
    INVITED = "invitation.created"
    INVITATION_REVOKED = "invitation.revoked"
    INVITATION_ACCEPTED = "invitation.accepted"
    PROVIDER_SAVED = "provider.saved"
    PROVIDER_REMOVED = "provider.removed"
    IDENTITY_LINKED = "provider.linked"
    IDENTITY_UNLINKED = "provider.unlinked"
    APP_CONNECTED = "app.connected"
    APP_DENIED = "app.denied"
    APP_DISCONNECTED = "app.disconnected"
