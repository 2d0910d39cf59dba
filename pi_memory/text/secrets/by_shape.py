"""Secrets that give themselves away by their shape. Each has a run of 20 characters or more.

detect-secrets serves as a catalogue of patterns only. Its scanner reports no offsets, obeys pragmas
in the scanned text, shares settings between threads and can send a finding to its vendor.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

# A key starts a word, or follows an escape such as `\n` or `%3D`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_MIXED = r"(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z])"
# Names made of words have no such runs of capitals, nor digits between letters.
_RANDOM = (
    r"(?=[A-Za-z0-9]{0,60}[a-z])(?=[A-Za-z0-9]{0,60}[A-Z]{2})(?=[A-Za-z0-9]{0,60}\d[A-Za-z])"
    r"(?!(?:[A-Za-z0-9]{0,30}?[A-Z][a-z]{4}){3})"
)

# The kind, the plugin, and what each of its patterns begins with. The library takes 200 ms to
# import, so it is loaded only for a text that holds one of these beginnings.
CATALOGUE = {
    "aws_key": ("aws.AWSKeyDetector", r"(?:A3T[A-Z0-9]|ABIA|ACCA|AKIA|ASIA)[0-9A-Z]{12}"),
    "azure_key": ("azure_storage_key.AzureStorageKeyDetector", r"AccountKey=[\w+/]{20}"),
    "discord_token": ("discord.DiscordBotTokenDetector", r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}"),
    "github_token": ("github_token.GitHubTokenDetector", r"gh[pousr]_\w{20}"),
    "gitlab_token": (
        "gitlab_token.GitLabTokenDetector",
        r"(?:gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-|GR1348941)[\w-]{20}",
    ),
    "mailchimp_key": ("mailchimp.MailchimpDetector", r"[0-9a-z]{32}-us\d"),
    "pypi_token": ("pypi_token.PypiTokenDetector", r"pypi-AgE[\w-]{20}"),
    "sendgrid_key": ("sendgrid.SendGridDetector", r"SG\.[\w-]{22}\."),
    "slack_token": ("slack.SlackDetector", r"xox[abposr]-\d|https://hooks\.slack\.com/services/T"),
    "square_token": ("square_oauth.SquareOAuthDetector", r"sq0csp-[\w\\-]{20}"),
    "twilio_key": ("twilio.TwilioKeyDetector", r"(?:AC|SK)[a-z0-9]{32}"),
}

# What the catalogue lacks, or matches only in part.
_SHAPES = {
    "anthropic_key": r"sk-ant-[\w-]{20}",
    "openrouter_key": r"sk-or-v\d-[\w-]{20}",
    "openai_key": (
        r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20}|[A-Za-z0-9]{20}|" + _MIXED + r"[\w-]{32})"
    ),
    "stripe_key": r"(?:[rs]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}",
    "github_token": r"github_pat_\w{20}|gh[pousr]_[A-Za-z0-9]{20}",
    "google_key": r"AIza[\w-]{30}|GOCSPX-[\w-]{20}|ya29\.[\w-]{20}",
    "huggingface_token": r"hf_[A-Za-z0-9]{30}",
    "npm_token": r"npm_[A-Za-z0-9]{30}",
    "slack_token": r"(?:xapp|xox[a-z])-\d[\w-]{16}",
    "groq_key": r"gsk_[A-Za-z0-9]{20}",
    "digitalocean_token": r"do[opr]_v1_[0-9a-f]{20}",
    "vault_token": rf"hv[sbr]\.{_MIXED}[\w-]{{20}}",
    "artifactory_key": r"AKCp[A-Za-z0-9]{20}",
    "telegram_token": r"(?:bot)?\d{8,10}:AA[\w-]{33}",
    "age_key": r"AGE-SECRET-KEY-1[A-Z0-9]{20}",
    "shopify_token": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{30}",
    "databricks_token": r"dapi[0-9a-f]{32}",
    "postman_key": r"PMAK-[0-9a-f]{24}-",
    "airtable_token": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
    "terraform_token": r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40}",
    "azure_secret": r"[\w.]{3}\dQ~[\w~.-]{31,34}",
    "dynatrace_token": r"dt0[a-z]\d\d\.[A-Z0-9]{24}\.[A-Z0-9]{30}",
    "webhook": (
        r"https://discord(?:app)?\.com/api/webhooks/\d{1,24}/[\w-]{20}"
        rf"|https://hooks?\.(?!slack)[\w.-]{{1,60}}/(?:[\w-]{{1,40}}/){{0,4}}{_MIXED}[A-Za-z0-9]{{20}}"
    ),
    # Nothing but the start of a run may begin one, or a run of beginnings would be read many times.
    "jwt": r"(?<![_-])eyJ[\w-]{8,}+={0,2}\.[\w-]{2,}+={0,2}\.[\w-]*+",
    "api_key": (
        r"(?<!\\)[a-z]{2,12}[_-](?:live|test|prod|sk|pat|api|key|secret|token)[_-]"
        rf"{_MIXED}[A-Za-z0-9]{{24}}"
        r"|(?:sbp_|rubygems_|pul-|xkeysib-|lsv2_(?:pt|sk)_|key-|bkua_|sgp_|CLOJARS_|fc-"
        r"|shippo_(?:live|test)_)[0-9a-f]{32}|NRAK-[A-Z0-9]{27}|SWMTKN-1-[a-z0-9]{20}"
        rf"|(?:cio|LTAI(?=[A-Za-z0-9]{{20}}\b)|EAA[A-Z]|EZ[AT]K|re_[A-Za-z0-9]{{8}}_){_MIXED}"
        r"(?![A-Za-z0-9]{0,30}?[a-z]{7})[A-Za-z0-9]{20}"
        r"|(?:ATATT|ATCTT|sntry[su]_|figd_|nvapi-|tskey-|tvly-|pcsk_|pscale_|sb_secret_|dckr_pat_"
        rf"|fo1_|glc_|glsa_|rnd_|ntn_|ops_eyJ|sq0atp-|CFPAT-|HRKU-|sl\.(?:u\.)?"
        rf"|dp\.(?:st|pt|sa|ct|scim|audit)\.(?:\w{{1,20}}\.)?|1//0){_MIXED}[\w-]{{24}}"
    ),
}
# Most vendors put a short prefix before a long random run. The ids of objects are shorter.
_UNLISTED = (
    r"(?<![_/.\\-])(?!sha\d|md5|msg_|req_|resp_|call_|toolu_|chatcmpl-|file[_-]|run_|id[_-])"
    rf"[a-z][a-z0-9]{{1,7}}[_-]{_RANDOM}[A-Za-z0-9]{{32}}"
)
_REST = r"(?:[\w+/-]|\.(?=[\w-]))*+=*+"
_BLANKED = r"(?i:x{12})|\*{4}|(?i:your[_-])"


def spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and slice of each match, carried on to the end of its token."""
    beginning, rest, blanked = _patterns()
    at = 0
    while found := beginning.search(text, at):
        origin, _, kind = str(found.lastgroup).partition("__")
        whole = _catalogued(kind, text, found.start()) if origin == "listed" else found
        if whole is None:
            at = found.end()
            continue
        tail = rest.match(text, whole.end())
        at = tail.end() if tail else whole.end()
        if not blanked.search(whole[0]):
            yield kind, found.start(), at


def _catalogued(kind: str, text: str, start: int) -> re.Match[str] | None:
    # The window keeps each attempt short, whatever the library's pattern does.
    attempts = (pattern.match(text, start, start + 1_100) for pattern in catalogue_patterns(kind))
    return next(filter(None, attempts), None)


@cache
def catalogue_patterns(kind: str) -> tuple[re.Pattern[str], ...]:
    module, _, name = CATALOGUE[kind][0].partition(".")
    plugin = getattr(import_module(f"detect_secrets.plugins.{module}"), name)()
    # As ASCII, or a key that runs straight into Chinese text would seem to have no end.
    return tuple(re.compile(p.pattern, p.flags & ~re.UNICODE | re.ASCII) for p in plugin.denylist)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    own = [f"(?P<own__{kind}>{shape})" for kind, shape in _SHAPES.items()]
    listed = [f"(?P<listed__{kind}>{start})" for kind, (_, start) in CATALOGUE.items()]
    every = "|".join((*own, *listed, f"(?P<unlisted__api_key>{_UNLISTED})"))
    return (
        re.compile(f"{_START}(?=[\\w.:=/+~-]{{20}})(?:{every})", re.ASCII),
        re.compile(_REST, re.ASCII),
        re.compile(_BLANKED),
    )
