"""Secrets that are known by what stands next to them: a name, a header, a flag or a sentence."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

# A value is judged by its first 200 characters and inside a lookahead. So a harmless one cannot
# hide the next label, and no stretch of text is read more than a fixed number of times.
_BARE = r"[!#-&(-_a-~]"
VALUE = (
    rf"(?=\\?(?P<quote>[\"'`])(?P<quoted>[^\n\0]{{1,200}}?)\\?(?P=quote)"
    rf"|[\"'`“‘「]?(?P<bare>{_BARE}{{1,200}}))"
)
_IS = (
    r"(?:\\?[\"'`]|\*\*)?\]?[ \t]{0,20}(?::=|=>|[=:：](?![=:]))(?:\*\*)?[ \t]{0,20}"
    r"|(?: (?:for|of|to|on|in)(?: [\w.@/'-]{1,40}){1,4}?)?"
    r"(?: (?:is|was|(?:is |was )?(?:now|still|set to|changed to)):?|:) "
    r"| (?:ist|lautet|est|es|é|è):? "
    r"| ?(?:是|为|為|は|改成|改为|设为|는)[:：、]? ?"
    # As a tag, as the first argument of a call, or as the name in a pair of name and value.
    r"|>(?=[^<>\s]{1,200}</)|[\"'], ?(?=[\"'][^\"'\s]{1,200}[\"']\))"
    r"|[\"']?,?\s{1,20}[\"']?value[\"']?[=:] ?"
)
_STAGE = r"(?:[_-]?(?:value|base|prod|production|staging|dev|test|live|\d))?"
_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code|wort)|(?<![a-z])pass|pwd|\bpw|mot de passe|contraseña|senha"
    r"|kennwort|wachtwoord|[Пп]ароль|密码|密碼|口令|パスワード|비밀번호)"
)
# Keys that sort or find something, and tokens that mark a place.
_NOT_A_LOCK = "".join(
    f"(?<!{name})"
    for name in ("PARTITION", "SORT", "PRIMARY", "FOREIGN", "CACHE", "ROUTING", "PUBLIC")
)
_KEY = (
    r"(?:secret|(?<!page)(?<!page_)(?<!continuation)(?<!next)token|credentials?|(?<![a-z])auth|authorization"
    rf"|(?=_KEY){_NOT_A_LOCK}(?-i:_KEY)"
    r"|(?:api|access|account|app|auth|client|encryption|license|master|private|secret|service"
    r"|signing|subscription)[ _.-]?key|密钥|令牌|トークン|シークレット|(?:api|アクセス) ?キー)"
)

_PLACEHOLDER = (
    r"^(?:[$%@][A-Za-z_]+%?$|\$[A-Z_][A-Z0-9_]*\b|\$[{(]|[<{\[(]|%[s(]|#\{|\\|[~.]{0,2}/[\w.-]+/"
    r"|[~.]{1,2}/|[A-Za-z]:\\|[a-z][a-z0-9+]*://|arn:|!!?[A-Z]?[a-z]+$)"
    r"|(?i:x{4}|\*{3}|\.{3}|example|change[_-]?(?:me|it)|placeholder|redacted|dummy|\byour[_-])"
)
_CODE = (
    r"[&*!]?[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*"
    r"(?:!?\((?:$|[\w$.,=*&\[\]]*\)|[a-z_.]+[,(=]?$)|\[(?:$|[\w.:,\[-]*\]?$)|<[A-Za-z&]+(?:[>,<]|$))"
    r"|[a-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+\d?)+!?$|[a-z_]+\.[a-z]+\.[A-Z][A-Z0-9_]+!?$"
    r"|[A-Z][A-Z0-9]{0,11}(?:_[A-Z][A-Z0-9]{0,11})+$|\d{4}-\d\d-\d\d|[~^<>=v]*\d+\.\d+"
    r"|[a-z_][a-z0-9_]*(?:\.[a-z_][a-z0-9_]*)+\([a-z_]+[.(]"
    r"|O\([\w^ *+]{1,12}\)|[a-z]+(?:\.[a-z]+)+\.\d{1,3}$"
    r"|(?:[A-Z]{1,3}[a-z]{2,12}\d{0,3}){0,3}(?:Token|Bearer|Credentials|Provider|Config)$"
    r"|(?i:(?:token|key|secret|password|pass|value|user|arg)_?\d{1,2})$"
)
# Words of the trade that hold a digit, and amounts such as `32-byte` or `15min`.
_TERM = (
    r"(?i:(?:sha|md|base|utf|aes|rsa|[rhep]s|ed|x|argon|pbkdf|oauth|pkcs|u?int|[iuf]|float|uuidv?"
    r"|ipv|ec|s|v|p|auth|tls|http|fido|rfc|iso|cp)-?\d{1,5}(?:id)?(?![a-z0-9])|k8s|1password|2fa"
    r"|^\d{1,4}\+?(?:-[a-z]{1,10}|[smhd]|min|bits?|bytes?|chars?)?(?![a-z0-9]))"
)
_NOT_SECRET = (
    r"(?i:sha\d*|hash|digest|checksum|integrity|commit|fingerprint|public|ssh-\w+|\bid|_id)"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Hooks start on every prompt, so a pattern is compiled only when a text calls for it."""
    return re.compile(pattern, re.ASCII)


def _is_random(value: str) -> bool:
    """Whether it changes between cases and digits more often than names made of words do."""
    classes = [c.isdigit() + 2 * c.isupper() for c in value[:200] if c.isalnum()]
    changes = sum(a != b and (a, b) != (2, 0) for a, b in pairwise(classes))
    return len(classes) >= 16 and changes >= 0.27 * len(classes)


def _is_filled(value: str) -> bool:
    """Whether it is a value at all, not a stand-in for one or code that fetches one."""
    return not (_compiled(_PLACEHOLDER).search(value) or _compiled(_CODE).match(value))


def _is_mixed(value: str) -> bool:
    value = value[:64]
    if " " in value or not value.isascii() or not _is_filled(value):
        return False
    plain = _compiled(_TERM).sub("", value.strip("*_").rstrip("!?"))
    has_both = _compiled(r"[A-Za-z]").search(plain) and _compiled(r"[\d!@#$%^&*+~]").search(plain)
    return bool(has_both) or _is_random(value) or _is_jumbled(value)


def _is_jumbled(value: str) -> bool:
    """Letters in both cases that do not spell words, as a random value without a digit is."""
    if len(value) < 10 or not value.isalnum() or value.islower() or value.isupper():
        return False
    words = _compiled(r"[A-Z]?[a-z]{2,}").findall(value)
    spelled = sum(len(word) for word in words if _compiled("(?i)[aeiouy]").search(word))
    return spelled < 0.7 * len(value) or bool(
        _compiled(r"[A-Z][a-z][A-Z]+[a-z][A-Z]").search(value)
    )


def _is_password(value: str) -> bool:
    if _compiled(r"\d{6,}|[a-z]{3,}(?:-[a-z]{3,}){3,}").fullmatch(value):
        return _is_filled(value)
    return len(value) >= 6 and _is_mixed(value)


def _is_key(value: str) -> bool:
    return len(value) >= 8 and _is_mixed(value)


def _is_long_key(value: str) -> bool:
    return len(value) >= 16 and _is_mixed(value)


def is_login(value: str) -> bool:
    """Where only a password can stand, anything counts but a stand-in or a well-known default."""
    defaults = "password passwd pass pwd pw secret token postgres root admin guest test user mysql"
    return len(value) >= 3 and value.lower() not in defaults.split() and _is_filled(value)


def _is_word(value: str) -> bool:
    """In an environment variable, plain letters are a value too."""
    return len(value) >= 10 and value.isalpha() and is_login(value)


class Label(NamedTuple):
    kind: str
    cues: str
    pattern: str
    accepts: Callable[[str], bool]
    ends_at: str = ""


_LABELS = (
    Label(
        "url_password",
        "://",
        r"://[^\s:/@\0]{0,100}:(?!\d{1,5}[/?#])(?=(?P<quoted>[^\s\0\"<>]{1,200}?)"
        r"@[\w\[](?![^\s@,\0]{0,60}(?<!/)@))",
        is_login,
    ),
    Label("url_token", "://", r"https?://(?=(?P<quoted>[\w-]{20,200})@\w)", _is_long_key),
    Label("bearer_token", "bearer basic", rf"(?i:\b(?:bearer|basic) +){VALUE}", _is_long_key),
    Label("bearer_token", "authorization", rf"(?i:authorization: \w{{1,12}} ){VALUE}", _is_key),
    Label(
        "url_token",
        "? &",
        rf"(?i:[?&](?:[\w-]{{0,30}}(?:token|key|secret|signature|password)|sig|auth)=){VALUE}",
        _is_long_key,
        ends_at="&#)",
    ),
    Label(
        "cookie",
        "cookie",
        rf"(?i:cookie: ?(?:[^\s;]{{1,100}}; ){{0,10}}?[\w.-]{{0,30}}"
        rf"(?:sess|sid|auth|token|jwt)[\w.-]{{0,30}}=){VALUE}",
        _is_long_key,
        ends_at=";",
    ),
    Label(
        "password",
        "pass pw 密 口令 パス 비밀번호 пароль contraseña senha kennwort wachtwoord",
        rf"(?i:{_PASSWORD}{_STAGE}(?:{_IS})|--password |sshpass -p ?|"
        rf"-(?:store|key)pass |\bpassword (?:to )?(?=[\"'`])"
        rf"|\bpassword to |\blogin \S{{1,40}} password ){VALUE}",
        _is_password,
    ),
    Label(
        "password",
        "pass",
        r"(?<![!-~])[\"'`]?(?=(?P<quoted>[!-~]{6,60}?)[\"'`]? (?:is|as) (?:the|my|our|your) "
        r"(?:\w{1,20} ){0,2}password\b)",
        _is_password,
    ),
    Label(
        "password",
        "curl",
        rf"\bcurl\b[^\n]{{0,200}}? (?:-u ?|--user[ =])[\"']?[^\s:]{{1,60}}:{VALUE}",
        is_login,
    ),
    Label(
        "password",
        "mysql mariadb redis-cli login",
        r"\b(?:(?:mysql|mariadb)[a-z-]{0,8} (?:[^\n|;&]{0,200}? )??-p(?![ \d])"
        rf"|redis-cli (?:[^\n|;&]{{0,200}}? )??-a |login (?:[^\n|;&]{{0,200}}? )??-p ){VALUE}",
        _is_password,
    ),
    Label(
        "password",
        "identified auth .login(",
        r"(?:(?<!are )(?<!is )(?i:identified (?:with \w{1,30} )?by )"
        r"|(?i:auth ?=? ?|\.login)\([\"'][^\"'\s]{1,60}[\"'], ?)"
        rf"(?=[\"']){VALUE}",
        is_login,
    ),
    Label(
        "password",
        "sqlcmd htpasswd securestring",
        r"(?:\bsqlcmd (?:[^\n|;&]{0,200}? )??-P ?|\bhtpasswd -\w{0,4}b\w{0,4} \S{1,100} \S{1,60} "
        rf"|(?i:ConvertTo-SecureString (?:-String )?)){VALUE}",
        _is_password,
    ),
    Label(
        "password",
        "-stdin --with-token",
        r"\b(?:echo|printf) (?:-n )?(?=[^\n|]{1,210}\|[^\n|]{1,200}(?:-stdin|--with-token))"
        + VALUE,
        _is_password,
    ),
    # A line of .pgpass: host, port, database, user and password.
    Label(
        "password",
        ":5432:",
        rf":5432:[\w*-]{{1,63}}:[\w*-]{{1,63}}:{VALUE}",
        _is_password,
    ),
    Label(
        "password",
        "log credential",
        rf"(?i:\b(?:log ?in|credentials)(?: as| with| is| are|:) [\w.@-]{{1,40}} / ){VALUE}",
        _is_password,
    ),
    Label(
        "credential",
        "password= passwd= secret= token= key=",
        rf"(?:PASSWORD|PASSWD|SECRET|TOKEN|(?:API|SECRET|ACCESS)_KEY)={VALUE}",
        _is_word,
    ),
    Label(
        "credential",
        "secret token credential auth key 密 令牌 トークン シークレット キー",
        rf"(?i:{_KEY}{_STAGE}(?:{_IS})|--(?:[a-z]{{1,12}}-)?(?:token|secret|api-key) ){VALUE}",
        _is_key,
    ),
)


def spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and slice of each labelled value."""
    lowered = text.lower()
    if "private key" in lowered or "putty-user-key" in lowered:
        yield from _private_keys(text)
    for label in _LABELS:
        if any(cue in lowered for cue in label.cues.split()):
            yield from labelled(text, label)
    yield from _random_near_a_label(text)


def _private_keys(text: str) -> Iterator[tuple[str, int, int]]:
    """From the header to the footer, or to the end of a text that was cut short."""
    header = r"-{0,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-\d"
    footer = r"END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?|Private-MAC: \w+"
    at = 0
    while begin := _compiled(header).search(text, at):
        at = begin.end()
        # A header that is only spoken of has no key material after it.
        if _compiled(r"(?s).{0,300}?[A-Za-z0-9+/]{20}|.{0,20}(?:\n|\\n)\s{0,20}[\w+/]{4}").match(
            text, at
        ):
            end = _compiled(footer).search(text, at)
            at = end.end() if end else len(text)
            yield "private_key", begin.start() + begin[0].startswith(" "), at


def labelled(text: str, label: Label) -> Iterator[tuple[str, int, int]]:
    at = 0
    while found := _compiled(label.pattern).search(text, at):
        at = max(found.end(), found.start() + 1)
        if found["quoted"]:
            start, end = found.span("quoted")
        else:
            start, end = found.start("bare"), _bare_end(found, label.ends_at)
        if label.accepts(text[start:end]):
            if end - start == 200 and (rest := _compiled(f"{_BARE}*").match(text, end)):
                end = rest.end()
            at = end
            yield label.kind, start, end


def _bare_end(found: re.Match[str], ends_at: str) -> int:
    """Where a value without quotes stops: before the next field and the sentence's punctuation."""
    value = found["bare"]
    if len(value) == 200 and not ends_at:
        return found.end("bare")
    stops = rf"[&;,][A-Za-z_]{{2,30}}=|</|\\n{''.join(f'|[{stop}]' for stop in ends_at)}"
    value = _compiled(stops).split(value, maxsplit=1)[0]
    closers = "".join(close for open_, close in ("()", "[]", "{}") if open_ not in value)
    return found.start("bare") + len(value.rstrip(".,;:\\" + closers))


def _random_near_a_label(text: str) -> Iterator[tuple[str, int, int]]:
    """An unknown vendor's key. With no word like "key" close by, it could be any kind of id."""
    word = r"(?i:key|token|secret|passw|credential)|密钥|令牌|トークン|キー"
    for run in _compiled(r"(?<![\w+/.%\\-])[\w+][\w+/-]{31,}+={0,2}").finditer(text):
        start, end = run.span()
        before, value = text[max(0, start - 50) : start], run[0]
        if (
            _compiled(word).search(f"{before} {text[end : end + 40]}")
            and not _compiled(_NOT_SECRET).search(before[-24:] + value[:7])
            and not _compiled(r"(?:^|/)[a-z_-]{3,}/").search(value)
            and all(_compiled(needed).search(value) for needed in ("[a-z]", "[A-Z]", r"\d"))
            and _is_random(value)
        ):
            yield "credential", start, end
