"""Wording that hints at how long a text will matter, and the rules that judge by it alone."""

import re
from functools import cache

from pi_memory.model.enums import Decision
from pi_memory.text.normalise import CJK, fold

_TASK_VERBS = """add|adjust|analy[sz]e|apply|build|bump|change|check|clean|close|comment|commit
    |compare|continue|convert|copy|create|debug|delete|deploy|do|draft|drop|explain|extract
    |figure|find|finish|fix|generate|give|go|help|implement|improve|inline|install|investigate
    |let'?s|list|look|make|merge|move|open|port|print|pull|push|read|rebase|redo|refactor|remove
    |rename|replace|rerun|restart|revert|review|rewrite|run|search|set|show|split|start|stop
    |summari[sz]e|switch|take|tell|test|try|turn|undo|update|upgrade|wire|wrap|write"""

# Each pattern is matched against folded, lower-case text.
_CUES = {
    "asks_to_keep": r"""\b(remember(?!\ (when|what|how|why|which|where|if|to\ \w+\ (it|this))\b)
        (?<!i\ remember)(?<!t\ remember)(?<!you\ remember)|keep\ in\ mind|note\ that|don'?t\ forget
        |for\ (the\ record|future\ reference)|make\ a\ note|(save|store|keep)\ (this|that|it)\ (to
        |in|for)\ (your\ )?(memory|later)|memori[sz]e|merk\ dir|merke\ dir|recuerda|retiens
        |souviens-toi|lembre|ricorda|запомни|zapamiętaj|onthoud|hãy\ nhớ|ghi\ nhớ|unutma)\b
        |记住|記住|牢记|覚えて|기억해""",
    "standing": r"""\b(always|never(?!\ ?mind)|from\ now\ on|going\ forward|in\ (the\ )?future
        |every\ time|whenever|each\ time|by\ default|as\ a\ rule|ever|next\ time|henceforth
        |immer|nie|niemals|ab\ (jetzt|sofort)|grundsätzlich|siempre|nunca|jamás|de\ ahora\ en
        |toujours|jamais|désormais|sempre|mai|altijd|nooit|zawsze|nigdy|alltid|aldrig|asla
        |her\ zaman|selalu|luôn|không\ bao\ giờ|từ\ (giờ|nay)|всегда|никогда|завжди|ніколи)\b
        |总是|始终|永远|一律|以后|今后|每次|统一|必ず|常に|今後|絶対|毎回|항상|절대|앞으로|हमेशा|دائما""",
    "obliges": r"""\b(must|mustn'?t|should|shouldn'?t|shall|ha(ve|s)\ to|requires?|required
        |mandatory|forbidden|banned|not\ allowed|only|avoid|don'?t|do\ not|prefer|instead\ of
        |rather\ than|muss|müssen|darf|dürfen|deben?|doit|doivent|devem?|phải|đừng|должны?
        |нельзя)\b|必须|禁止|不要|不能|不得|こと。?$|しない|ないで|해야|금지|^(use|no)\ \w""",
    "convention": r"""\b(we\ (only\ |don'?t\ |do\ not\ )?(use|keep|run|deploy|follow|prefer|write
        |support|store|decided|chose|agreed|ship|install|pin|target)|our|convention|policy
        |(in|for)\ this\ (repo|repository|project|codebase|team)|i\ (prefer|like|hate)
        |decided|decision|wir|usamos|utilizamos|on\ utilise|usiamo|у\ нас|dự\ án)\b
        |我们|项目|プロジェクト|프로젝트""",
    "general_fact": r"""\b(is|are|runs?|lives?|uses?|goes|go|needs?|comes?|ha(s|ve)|takes?|holds?
        |means|returns|expects|listens|owns|requires|deploys|supports|expires?)\b""",
    "passing": r"""\b(for\ now|right\ now|now|today|tonight|tomorrow|yesterday|this\ (time|once
        |morning|afternoon|week|session|task|pr|one)|temporar(y|ily)|at\ the\ moment|currently
        |atm|until|still|again|yet|just|real\ quick|so\ far|heute|jetzt|erstmal|vorerst|hoy|ahora
        |aujourd'hui|pour\ l'instant|hoje|agora|oggi|сегодня|сейчас|пока|hôm\ nay|tạm\ thời)\b
        (?!\ on)|今天|现在|暂时|这次|今日|とりあえず|一旦|今回|오늘|지금|일단""",
    "task_order": rf"""^((ok(ay)?|now|please|pls|then|also|and|no|so|just|next|actually|yes)\W+)*
        ((can|could|would|will)\ (you|u|we)|i\ (want|need)\ you\ to|({_TASK_VERBS})\b)
        |帮我|一下|してください|해\ ?줘""",
    "points_at": r"\b(this|that|these|those|it|here|above|below|line\ \d+)\b",
    "question": r"""[?？]\W*$|^(what|why|how|where|which|who|is|are|does|did|can|could)\b|吗\W*$""",
    "vague": r"""\b(some(thing|one|body|where|how|times)?|certain|a\ (trick|gotcha|catch|quirk)
        |one\ of\ (the|our|these|those)|special|specific|particular|weird|not\ sure|can'?t\ (remember
        |recall)|don'?t\ (remember|know|recall)|forg[eo]t\ (which|what|why|the)|no\ idea|i\ think
        |apparently|supposedly|maybe|there'?s\ an?|there\ is\ an?|the\ (usual|right|proper)\ way
        |irgend\w+|bestimmte\w*|alg[ou]\w*|ciert[oa]s?|quelque|како\w+-то)\b
        |某个|某些|好像|有个|何か|らしい|どれか|뭔가""",
    "stakes": r"""\b(prod|production|breaks?|broke|lose|loses|loss|corrupts?|outage|down|careful
        |dangerous|important|critical|security|legal|compliance|customers?|billing|payments?
        |deploys?|releases?|migrations?|wipes?|leaks?|risky)\b|生产|线上|本番|운영""",
    "chatter": r"""^\W*((ok(ay)?|k+|yes|yep|yeah|yup|no|nope|nah|sure|thanks?|thank\ you|thx|ty|cool
        |nice|great|perfect|good|awesome|lgtm|lol|haha\w*|hm+|hi|hey|hello|bye|sorry|please|done
        |go\ (on|ahead)|continue|proceed|got\ it|sounds|looks|works|that|it|wait|wow|oh|ah|test
        |danke|gracias|merci|obrigad[oa]|grazie|спасибо|vale|cảm\ ơn|好的?|谢谢|嗯+|はい|了解
        |ありがとう\w*|감사합니다|네)\W*)+$""",
    "narration": r"""^\W*((ok(ay)?|now|great|alright)\W+)*(let\ me|i'?ll|i\ will|i'?m\ (going|now)
        |(i'?m\ )?(running|checking|looking|reading|working|starting|waiting|building|installing
        |searching|thinking|loading)\b(?!.*\b(is|needs|requires|takes|breaks|must)\b))""",
}
_SPACED_WORD = re.compile(r"[^\W\d_]{2,}")


def cues(text: str) -> dict[str, float]:
    """Each cue by name: 1 where the text has it, else 0."""
    plain = " ".join(fold(text).lower().split())
    return {name: float(bool(pattern.search(plain))) for name, pattern in _patterns().items()}


def word_count(text: str) -> int:
    """Roughly. Two characters of Chinese, Japanese or Korean count as a word."""
    if text.isascii():
        return len(_SPACED_WORD.findall(text))
    rest, characters = re.subn(f"[{CJK}\u0e01-\u0eff]", " ", text)
    return characters // 2 + sum(any(map(str.isalpha, word)) for word in rest.split())


def by_rules(text: str, cue: dict[str, float]) -> Decision:
    """The decision that wording alone supports."""
    lasting = cue["asks_to_keep"] or cue["standing"]
    if cue["chatter"] or cue["narration"] or word_count(text) < 2:
        return Decision.REJECT
    if cue["question"]:
        return Decision.DAILY_ONLY
    if cue["vague"] and cue["stakes"] and not cue["task_order"]:
        return Decision.INQUIRY
    if lasting:
        return Decision.CANDIDATE
    if cue["passing"] or (cue["task_order"] and not cue["convention"]):
        return Decision.DAILY_ONLY
    if cue["convention"] or ((cue["obliges"] or cue["general_fact"]) and not cue["points_at"]):
        return Decision.CANDIDATE
    return Decision.DAILY_ONLY if cue["points_at"] else Decision.CANDIDATE


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(pattern, re.VERBOSE) for name, pattern in _CUES.items()}
