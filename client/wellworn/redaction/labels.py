"""The words that name a secret. They are in lower case, and may end a longer name, as in `DB_PASSWORD`."""

PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "mot de passe", "mot_de_passe"),
    *("motdepasse", "contraseña", "contrasena", "senha", "wachtwoord", "hasło", "haslo", "heslo", "lösenord"),
    *("passord", "adgangskode", "kodeord", "salasana", "jelszó", "şifre", "parola", "kata sandi", "mật khẩu", "пароль"),
    *("密码", "密碼", "口令", "パスワード", "비밀번호", "סיסמה", "كلمة المرور"),
)
# These have other meanings too: a test passes, and `pwd` is a folder.
SHORT_PASSWORDS = ("pass", "pwd", "pw", "psk", "mdp", "clave")
KEYS = (
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "api key",
    "credential",
    "_auth",
    "authtok",
    "密钥",
    "令牌",
    "токен",
)
# A key is a secret when it is of one of these kinds.
KINDS_OF_KEY = ("access", "account", "private", "signing", "encryption", "master", "license", "shared", "subscription")
