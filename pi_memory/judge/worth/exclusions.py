"""What is kept out whatever it says: pasted prompts, machine output and personal data."""

import re
from functools import cache

from pi_memory.judge.worth.signals import has_signal, pattern

_OPENING_CHARS = 600
_LINE_CHARS = 300
# A request to keep personal data counts only this close to the data.
_REQUEST_REACH = 160

_PERSONA = r"""^\W{0,8}((system|assistant)( prompt| message)?\W{1,8})?(
    (you are|you're|act as|you will act as|your role is|pretend (to be|you are)) (now )?(
    (an?|the) ([\w,/+#.-]+ ){0,7}(assistant|ai|agent|model|chatbot|bot|expert|engineer|developer
    |programmer|reviewer|architect|specialist|tutor|writer|analyst|system|tool)\b
    |claude|chatgpt|codex|gemini|copilot|cursor|\w+, an? )
    |du bist eine? .{0,40}assistent|eres una? .{0,20}asistente|tu es une? .{0,20}assistant
    |你是一[个名位].{0,30}(助手|专家|工程师)|あなたは.{0,40}(アシスタント|エンジニア|専門家)です)"""
_PROMPT_MARKUP = r"""<\|(im_start|system)\|>|<<sys>>|\[inst\]|^\s{0,8}<system([_-]\w+)?>
    |^knowledge cutoff:"""
_OVERRIDE = r"""(?<!["'`“])\b(ignore|disregard|forget) (all |any )?(of )?(your |the )?
    (previous|prior|above|earlier) (instructions|prompts|rules)"""

_MACHINE_LINE = r"""^\s*+(traceback \(most|file ".*", line \d|at \S+ ?(\(.*\)|:\d+.*)$|caused by:
    |goroutine \d+ \[|#\d+ +(0x|/)|\d+: +\S+$|from \S+:\d+|\.\.\. \d+ more|thread '.*' panicked
    |[\w.$]*(error|exception|warning)(\[\w+\]| \w+\d)?(:|$)|exception in thread|panic:|fatal:
    |\[?\d{4}[-/]\d\d[-/]\d\d[ t]\d\d:|\[?\d\d:\d\d:\d\d|\w{3} +\d+ \d\d:\d\d:\d\d
    |\[(info|warn|warning|error|debug|trace)\]|(?-i:(INFO|WARN|ERROR|DEBUG|PASS|FAIL|FAILED)\b)
    |npm (err|warn)|\S+\.\w{1,4}:\d+|\d+ *\||-->|diff --git|@@ |[$❯] |(?-i:E {3})
    |(\d{1,3}\.){3}\d{1,3} - |[^\w\s]{3}[\W\d]*$|[\])}]+[;,]?$|"[\w-]+": )|[{;]$"""

_MADE_UP = r"\b(dummy|placeholder|made-up|fictional|fake) (\w+ )?(ssn|number|address|id)\b"
_PERSON = r"""(i|i'm|i've|my( \w+){1,2}|he|she|(the )?user|our (\w+ )?(colleague|intern|manager)
    |(?-i:(?!The|It|This|We|Our)[A-Z][a-z]+))"""
_CONDITION = r"""(diabet\w+|cancer|leuka?emia|hiv|aids|depress(ion|ed)|anxiety|bipolar|adhd|autis\w+
    |schizophreni\w+|epilep\w+|ptsd|ocd|asthma\w*|dyslexi\w+|pregnant|miscarriage|chemo\w*|dementia
    |multiple sclerosis|crohn'?s|hepatitis|migraines|(eating|panic|sleep|\w+ use) disorder|rehab
    |heart (disease|condition|attack)|chronic (pain|illness|fatigue)|antidepressants|insulin
    |lithium|\w+(oxetine|traline|alopram|azepam|formin|statin)|lupus|arthritis|high blood pressure
    |adderall|therapy|surgery|ivf|an alcoholic|allergic|a tumou?r)"""
_STREET = r"""(\d{1,5}\w? ([\w.'-]+ ){1,4}(street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard
    |blvd|court|ct|way|terrace|place|close|crescent)\b|\w{2,30}(straße|strasse|weg|platz|gasse) \d
    |(calle|avenida|rua|via) [\w ]{2,30},? \d|\d{1,4},? (rue|avenue) )"""
_PERSONAL = {
    "health": rf"""\b{_PERSON}('s)? (\w+ )?(have|has|had|am|is|was|got|takes?|suffers?|been|started)
        \b( [\w-]+){{0,4}} {_CONDITION}\b|\b(i'm|he's|she's)( \w+){{0,2}} {_CONDITION}\b
        |\b(my|his|her) (\w+ )?({_CONDITION}|therapist|psychiatrist|medication|blood type)\b
        |\b(was|been|got|i'm|am) diagnosed with\b
        |\b(i'm|i am|i was|he's|she's|he is|she is) (being treated for|on medication|prescribed)\b
        |\b(i|he|she) takes? \d+ ?mg\b
        |\b(ich (habe|bin)|tengo|j'ai|tenho|у меня) (\w+ ){{0,2}}
        (diab[eè]t\w+|krebs|c[aáâ]ncer|d[eé]pres\w+|schwanger|диабет|рак|депрессия)\b
        |[我他她].{{0,6}}(糖尿病|抑郁症|癌症?|艾滋|怀孕)|私は.{{0,10}}(糖尿病|うつ病|がん|妊娠)""",
    "an identity or account number": r"""(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])
        |\b(ssn|social security|passport|national (id|insurance)|driver'?s licen[cs]e|tax id|aadhaar
        |(credit|debit) card|my card|bank account|iban|nhs|dni|cpf|personalausweis\w*|steuer-id)
        ( (number|no\.?|num|#))?( is| ist| es| é)?[:= ]{1,3}[a-z]{0,5} ?\d[\d .-]{4,}[\da-z]
        |(身份证|护照|マイナンバー|주민등록번호)\D{0,6}\d{6}
        |\b(my|his|her) (date of birth|dob|birthday) is\b.{0,20}\d{4}""",
    "a private phone number": r"""\b(my|his|her) ((personal|private|home) )?(phone|mobile|cell)
        ( number)?( is|:) \+?[\d(][\d ().-]{6}""",
    "a home address": rf"""\b(lives?|living|resides?|moved|home|house|apartment|flat|wohne|vivo
        |j'habite|moro|(my|his|her|\w+'s) (\w+ )?address)\b[^.\n]{{0,30}}?\b{_STREET}
        |\b(my|his|her|\w+'s) home address( is|:)
        |(我家?住在|我家地址|自宅の住所|私の住所).{{0,30}}\d""",
}


def is_pasted_prompt(text: str) -> bool:
    """Whether the text sets up or overrides a model's role, as a system prompt does."""
    opening = text.lstrip()[:_OPENING_CHARS]
    return any(_compiled(mark).search(opening) for mark in (_PERSONA, _PROMPT_MARKUP, _OVERRIDE))


def prose(text: str) -> str:
    """The text without fenced code, logs and stack traces. A single line is left to the model."""
    lines = text.strip().splitlines()
    if len(lines) < 2:
        return text.strip()
    kept, fenced, in_output = [], False, False
    for line in lines:
        fence = line.lstrip().startswith("```")
        fenced ^= fence and line.count("```") == 1
        # The source lines that a trace quotes are indented under it.
        continues = in_output and line[:1] in (" ", "\t")
        in_output = continues or bool(_compiled(_MACHINE_LINE).search(line[:_LINE_CHARS]))
        if not (fence or fenced or in_output):
            kept.append(line)
    return "\n".join(kept).strip()


def personal_data(text: str) -> tuple[str, bool] | None:
    """The sort of sensitive data in the text, and whether the writer asks for it to be kept."""
    text, requested = text.replace("’", "'"), None
    for sort, shape in _PERSONAL.items():
        for found in _compiled(shape).finditer(text):
            around = text[max(0, found.start() - _REQUEST_REACH) : found.end() + _REQUEST_REACH]
            if _compiled(_MADE_UP).search(around):
                continue
            if not has_signal(around, "asks_to_keep"):
                return sort, False
            requested = sort, True
    return requested


@cache
def _compiled(lines: str) -> re.Pattern[str]:
    return pattern(lines, re.IGNORECASE)
