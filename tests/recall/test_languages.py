"""Questions and records that are not in English."""

import shutil

import pytest

from pi_memory.exchange.instructions.importer import import_instructions

CHINESE = {
    "PR 的标题应该用什么语言写？": "标题",
    "更新日志的条目是什么格式": "Changelog",
    "新功能应该提交到哪个分支？": "分支",
    "文档里的 API 表格怎么写": "表格",
    "中文标题的锚点怎么处理": "锚点",
    "新增多语言文案要改哪些文件": "locale",
    "示例代码里怎么导入组件": "导入",
    "样式的优先级是怎样的": "优先级",
}
JAPANESE = {
    "コミットメッセージの形式は？": "コミット",
    "イベントハンドラーの名前はどう付ける？": "イベントハンドラー",
    "アクセシビリティで気をつけることは": "アクセシビリティ",
    "カスタムフックはいつ切り出すべきですか": "カスタムフック",
    "スタイルはどうやって書きますか": "Tailwind",
    "テストを実行するコマンドを教えて": "テスト",
    "国際化の仕組みを教えてください": "国際化",
    "型のインポートのルールは": "インポート",
}
CHATTER = ["今天天气不错，我们去爬山吧", "谢谢你", "今日はいい天気ですね", "ありがとうございます"]


@pytest.mark.parametrize(
    ("name", "questions"),
    [("ant-design-ant-design-AGENTS", CHINESE), ("kufu-smarthr-ui-CLAUDE", JAPANESE)],
    ids=["Chinese", "Japanese"],
)
def test_questions_find_their_rules_in_real_instruction_files(
    shared_data, repo, engine, memory, cli, name, questions
):
    shutil.copy(shared_data / "instructions" / f"{name}.md.txt", repo / "AGENTS.md")
    import_instructions(engine, repo / "AGENTS.md", apply=True)
    cli("approve", *(it.id for it in engine.store.candidates.pending(engine.place)))
    missed = [ask for ask, word in questions.items() if word not in memory.context(ask).text]
    assert missed == []
    assert [prompt for prompt in CHATTER if memory.context(prompt).ids] == []


@pytest.mark.parametrize("query", ["pytest", "部署", "部署之前要做什么？"])
def test_a_chinese_record_comes_first_and_alone(memory, query):
    others = ["金额一律以分为单位存成整数", "日志里不能出现手机号", "Staging is wiped on Mondays."]
    wanted, *_ = memory.remember_many(["部署前先运行pytest测试", *others])
    assert memory.search(query)[0].id == wanted.id
    assert memory.context(query).ids == [wanted.id]


def test_a_chinese_question_finds_an_english_rule_among_chinese_ones(memory):
    others = ["金额一律以分为单位存成整数", "周五下午不要开会", "图片不能超过两兆"]
    wanted, *_ = memory.remember_many(["Install with pnpm, never with npm.", *others])
    assert memory.context("帮我安装一个新的依赖").ids == [wanted.id]


def test_being_in_the_same_language_is_not_relevance(memory):
    rules = ["Die Rechnungen werden am Monatsanfang erzeugt.", "Freitags wird nicht ausgerollt."]
    invoices, _ = memory.remember_many(rules)
    assert memory.context("Wann kommen die Rechnungen?").ids == [invoices.id]
    assert memory.context("Mein Fahrrad hat schon wieder einen Platten").ids == []
