"""Wording that hints at how long a text will matter, and the rules that judge by it alone."""

import re
from functools import cache

from pi_memory.model.enums import Decision
from pi_memory.text.normalise import CJK, fold

_TASK_VERBS = """add|adjust|analy[sz]e|apply|build|bump|change|check|clean|clear|close|comment
    |commit|compare|continue|convert|copy|create|debug|delete|deploy|disable|do(?! not)|draft|drop
    |enable|extract|figure|find|finish|fix|generate|get|give|go|grep|have a|help|hide|implement
    |improve|inline|install|investigate|kill|leave|let'?s|list|look|make|merge|move|open|port
    |print|profile|pull|push|read|rebase|redo|refactor|remove|rename|replace|rerun|resolve|restart
    |retry|revert|review|rewrite|roll|run|search|see|set|show|skip|split|start|summari[sz]e|swap
    |switch|take|test|translate|try|turn|undo|update|upgrade|verify|wire|wrap|write"""
_LEAD_IN = r"""^\W*((ok(ay)?|now|please|pls|then|also|and|no|so|just|next|actually|yes|great
    |alright|first|perfect)\W+){0,4}"""

# Each is matched against folded, lower-case text.
_SIGNALS = {
    "asks_to_keep": r"""\b((?<!\bi )(?<!t )(?<!you )(?<!not )(?<!never )(?<!to )
        remember(?! (when|what|how|why|which|where|if|me)\b)|keep in mind|note (that|for)
        |don'?t forget|for (the record|future reference)|make a note|memori[sz]e
        |(save|store|keep|note|add) (this|that|it|my [\w ]{1,30}) (to|in|for|on) (your )?
        (memory|later|file|next time)|please (save|store|keep|note) (this|that|my)|merke? dir
        |recuerda|retiens|souviens-toi|lembre|ricorda|запомни|zapamiętaj|onthoud|hãy nhớ|ghi nhớ
        |unutma)\b|(?<!不要)(?<!别)[记記]住|牢记|覚えて(おい|くだ)|기억해""",
    "standing": r"""\b(always|never(?! ?mind)|from (now|here) on|going forward|in (the )?future
        |every time|whenever|each time|by default|as a (rule|habit)|ever|next time|in general
        |everywhere|anywhere|no exceptions|immer(?! noch)|nie|niemals|ab (jetzt|sofort)
        |grundsätzlich|siempre|nunca|jamás|ahora en adelante|toujours(?! pas)|jamais|désormais
        |sempre|mai|altijd|nooit|zawsze|nigdy|alltid|aldrig|asla|her zaman|selalu|aina|luôn
        |không bao giờ|từ (giờ|nay)|всегда|никогда|завжди|ніколи)\b
        |总是|始终|永远|一律|以后|今后|每次|统一|必ず|常に|今後|絶対|毎回|統一|항상|절대|앞으로
        |हमेशा|دائما|תמיד|เสมอ""",
    "obliges": r"""\b(must|mustn'?t|shall|ha(ve|s) to|requires?|required|mandatory|forbidden
        |banned|(not|n'?t) allowed|off limits|avoid|prefer|muss|müssen|darf|dürfen|deben?|doit
        |doivent|devem?|phải|должны?|нельзя)\b|必须|禁止|不得|こと。?$|해야|금지
        |^(only use|use|no|don'?t|do not|stop \w+ing) \w""",
    "convention": r"""\b(we('re)? (only |don'?t |do not |always |never )?(use|keep|run|deploy|follow
        |prefer|write|support|store|decided|chose|agreed|settled|ship|install|pin|target|do|on)
        |our|convention|policy|house style|rule|(in )?this (repo|repository|project|codebase|team)
        |i (prefer|like)|decided|decision|wir|bei uns|usamos|utilizamos|on utilise|chez nous
        |usiamo|у нас|dự án|projekt|proyecto|projeto?|progetto)\b
        |我们|项目|プロジェクト|ルール|프로젝트""",
    "general": r"""\b(every|all|each|any|new) \w+ (\w+ )?(must|should|needs?|gets?|go(es)?|ha(s|ve)
        |is|are)\b|\b(before|after|when|if) (you|\w+ing)\b|\b(in|for|on) (every|each|all)\b""",
    "states_fact": r"""\b(is|are) (\w+ )?\w+(ed|en|pt|lt) (in|by|with|to|at|on|as|through|from)\b
        |\b(lives?|belongs?|runs?|listens|go(es)?|comes?) (in|on|at|under|through|from|with|to)\b
        |\b(uses|owns|means|expects|supports|expires?|targets|needs)\b""",
    "contrasts": r"\b(instead of|rather than)\b|(,| and) (not|never) \w|\w not \w+\W*$",
    "repeats": r"""\b(told you|i said|how many times|you keep|last time|once again|already said
        |stop \w+ing|quit \w+ing)\b|^again\b""",
    "passing": r"""\b(for (now|a sec)|(?<!from )now|today|tonight|tomorrow|yesterday|later|meanwhile
        |this (time|once|morning|afternoon|evening|week|session|task|pr|one|run|round|branch|ticket)
        |next (week|hour|sprint)|temporar(y|ily)|(at|for) the moment|currently|atm|until|till|still
        |again|yet|real quick|so far|while (i|we)|lunch|heute|erstmal|vorerst|hoy|por ahora
        |aujourd'hui|pour l'instant|hoje|por enquanto|oggi|per ora|сегодня|сейчас|пока|hôm nay
        |tạm thời|na razie|şimdilik)\b
        |今天|现在|暂时|这次|刚才|(?<![前优首])先|今日|とりあえず|一旦|今回|さっき|오늘|지금|일단""",
    "task_order": rf"""{_LEAD_IN}((can|could|would|will) (you|u|we)|i (want|need|'?d like)
        |we (need|should)|({_TASK_VERBS})\b(?! (is|are|runs?|must|should)\b))
        |帮我|一下|^把|해 ?줘""",
    "points_at": r"\b(this|that|these|those|it|there|above|below|line \d+)\b",
    "own_work": r"""\b(you('re|'ve)? (\w+ed|broke|forgot|wrote|did|just)|i('ve)? (just
        |already|meant)
        |i'?m (on|in|getting|seeing|\w+ing)|(is|are)n'?t work\w*
        |(doesn|didn)'?t (work|do|show)
        |broken|wrong|missing|failing|crashes)\b""",
    "question": r"""[?？][^\w?？]{0,3}$|吗.?$|^(what'?s?|why|how|where|which|who|is|are|does|did
        |should (i|we)|do (you|i|people)|explain|tell me)\b""",
    "vague": r"""\b(some(thing|one|body|where|how)?|smth|certain|stuff|things?|one of|a (few|couple)
        |(a|an|this) (\w+ )?(trick|gotcha|catch|quirk|trap|reason|step|way|subtlety|edge case)
        |special|specific|particular|weird|odd|tricky|the (usual|right|proper|correct|wrong|other)
        |irgend\w+|bestimmte\w*|alg[ou]\w*|ciert[oa]s?|quelque|certaine?s|un truc|qualcosa|alcuni
        |как\w+-то|nào đó|jakiś|iets|sesuatu)\b
        |某个|某些|有个|有几个|何か|どれか|いくつか|뭔가|어떤""",
    "unsure": r"""\b(not sure|(can|don)'?t (remember|know|recall)|forg[eo]t (which|what|why|the|its)
        |no idea|idk|iirc|i (think|heard|believe|guess)|apparently|supposedly|maybe|might|unclear
        |vaguely|pretty sure|nobody knows|no recuerdo|creo que|je crois|weiß nicht|не помню
        |hình như)\b|好像|听说|忘了|らしい|はず""",
    "there_is": r"\b(there'?s|there (is|are|was|were)|hay|il y a|es gibt)\b",
    "warns": r"""\b(careful|beware|watch out|heads up|be aware|important|critical|dangerous|risky
        |fragile|vorsicht|cuidado|attention|осторожно|cẩn thận)\b|小心|注意|気をつけ|조심""",
    "stakes": r"""\b(prod|production|breaks?|broke|loses?|loss|corrupts?|outage|down|security|legal
        |compliance|customers?|billing|payments?|deploys?|releases?|migrations?|wipes?|leaks?
        |otherwise|or else)\b|生产|线上|本番|운영""",
    "names_code": r"""`|\w[./_]\w|\s--?[a-z]|\w\(\)|\d""",
    "banter": r"""\b(lol|lmao|ha(ha)+|jaja\w*|mdr|kidding|honestly|coffee|weekend|favou?rite|love
        |joke|thanks?|sorry)\b|哈哈|ㅋㅋ|[\U0001f300-\U0001faff]""",
    "chatter": r"""^\W*+((?>okay|ok|k+|yes|yep|yeah|yup|nope|nah|no|sure|thanks?|you|thx|ty|cool
        |nice|great|perfect|good|awesome|lgtm|lol|ha(ha)+|hm+|hi|hey|hello|bye|sorry|please|done|so
        |much|go|ahead|on|continue|proceed|got|sounds|looks|work(s|ed)|that|it|wait|wow|oh|ah|test
        |morning|makes|sense|danke|gracias|merci|obrigad[oa]|grazie|спасибо|vale|cảm ơn|好的?|谢谢
        |嗯+|はい|了解\w*|ありがとう\w*|감사합니다|네)\W*+)++$""",
    "narration": rf"""{_LEAD_IN}(let me|i'?ll|i will|i'?m (going|now)|i'?ve made
        |you'?re (\w+ )?right
        |(i'?m )?(running|checking|looking|reading|starting|waiting|building|installing|searching
        |thinking|loading)\b(?!.*\b(is|needs|requires|takes|breaks|must)\b))""",
    "machine_output": r"""^\W*(\w*(error|exception|warning)\b[^:]{0,12}:|npm (warn|err)|fatal:
        |panic:|\d{4}-\d\d-\d\d[ t]\d|(info|warn|debug)\])
        |\b\d+ (passed|failed|failures|packages)\b
        |\bin \d[\d.]* ?m?s\b|exit (code|status) \d|command not found|^[{<\[]|[;{}]$|^\S+$""",
}
NAMES = tuple(_SIGNALS)
_SPACED_WORD = re.compile(r"[^\W\d_]{2,}")


def pattern(lines: str, flags: int = 0) -> re.Pattern[str]:
    """Compile a pattern that was wrapped over several indented lines."""
    return re.compile(re.sub(r"\n\s*", "", lines), flags)


def signals_in(text: str) -> dict[str, str]:
    """The signals that a short text has, each with the words that show it."""
    plain = " ".join(fold(text).lower().split())
    return {name: found[0] for name in NAMES if (found := _cue(name).search(plain))}


def has_signal(text: str, *names: str) -> bool:
    plain = fold(text).lower()
    return any(_cue(name).search(plain) for name in names)


def word_count(text: str) -> int:
    """Roughly. Two characters of a script without spaces count as a word."""
    if text.isascii():
        return len(_SPACED_WORD.findall(text))
    rest, characters = re.subn(f"[{CJK}\u0e01-\u0eff]", " ", text)
    return characters // 2 + sum(any(map(str.isalpha, word)) for word in rest.split())


def by_rules(text: str, found: dict[str, str]) -> Decision:
    """The decision that wording alone supports."""

    def has(*names: str) -> bool:
        return any(name in found for name in names)

    length = word_count(text)
    if has("chatter", "narration") or length < 2 or (has("machine_output") and text.isascii()):
        return Decision.REJECT
    if has("question") and not has("task_order"):
        return Decision.DAILY_ONLY if has("points_at", "names_code") else Decision.REJECT
    hedges = sum(map(has, ("vague", "unsure", "there_is", "warns", "stakes")))
    if hedges >= 2 and has("vague", "unsure") and not has("task_order", "names_code", "passing"):
        return Decision.INQUIRY
    if has("asks_to_keep", "standing", "convention") and not has("passing", "own_work", "banter"):
        return Decision.CANDIDATE
    if has("passing", "own_work") or (has("task_order") and not has("general", "contrasts")):
        return Decision.DAILY_ONLY
    if has("banter"):
        return Decision.REJECT
    if has("obliges", "general", "states_fact", "contrasts"):
        return Decision.DAILY_ONLY if has("points_at") and length < 9 else Decision.CANDIDATE
    if length < 4 and text.isascii():
        return Decision.REJECT
    return Decision.DAILY_ONLY if has("points_at", "unsure") else Decision.CANDIDATE


@cache
def _cue(name: str) -> re.Pattern[str]:
    return pattern(_SIGNALS[name])
