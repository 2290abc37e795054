from django.apps import AppConfig, apps

from awareness.core import encryption


class AccountsConfig(AppConfig):
    name = "awareness.accounts"

    def ready(self) -> None:
        from awareness.accounts.authenticators import SECRET_MEMBERS

        authenticator = apps.get_model("mfa.Authenticator")
        encryption.register("second factors", authenticator, "data", *SECRET_MEMBERS)
