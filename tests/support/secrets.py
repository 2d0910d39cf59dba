"""Made-up secrets that are plain words, so that only their place gives them away."""

_WORD, _DOTTED = "peli" + "can", ".".join(["walnut", "harbor", "glacier"])

# Each is a text with a hole, and the secret that goes in it.
IN_SETTINGS = [
    ("DB_PASSWORD={}", _WORD),
    ("DB_PASSWORD={}", _DOTTED),
    ("ADMIN_PW={}", _WORD),
    ("HASH_SALT={}", _WORD),
    ("app:{}@tcp(db:3306)/shop", _WORD),
    ("sqlplus scott/{}@orcl", _WORD),
    ("ENV DB_PASSWORD {}", _WORD),
    ('echo "::add-mask::{}"', _WORD),
    ('gh secret set DEPLOY_HOOK --body "{}"', _WORD),
    ("Key         Value\n---         -----\npassword    {}\nttl         768h", _WORD),
    ('variable "db_password" {{\n  type    = string\n  default = "{}"\n}}', _WORD),
]
