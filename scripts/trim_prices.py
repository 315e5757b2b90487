"""Write the part of genai-prices that attain uses into the folder given as the argument."""

import json
import re
import sys
from datetime import UTC, datetime, time
from importlib import metadata
from pathlib import Path

from genai_prices import types
from genai_prices.data import providers

# Their provider id: our name for it, and how the ids of the models to keep begin.
PROVIDERS = {
    "anthropic": ("anthropic", ""),
    "openai": ("openai", ""),
    "deepseek": ("deepseek", ""),
    "google": ("gemini", "gem"),
    "openrouter": ("openrouter", ""),
}
RATES = {"input": "input_mtok", "output": "output_mtok", "read": "cache_read_mtok", "write": "cache_write_mtok"}


def patterns(clause: types.MatchLogic) -> list[str]:
    """The clause as patterns in which `#` is a digit, and `*` at either end is any text."""
    match clause:
        case types.ClauseEquals():
            return [clause.equals]
        case types.ClauseStartsWith():
            return [f"{clause.starts_with}*"]
        case types.ClauseEndsWith():
            return [f"*{clause.ends_with}"]
        case types.ClauseContains():
            return [f"*{clause.contains}*"]
        case types.ClauseOr():
            return [pattern for part in clause.or_ for pattern in patterns(part)]
        case types.ClauseAnd():
            first, *rest = clause.and_
            # The further parts only rule out speech models, which attain cannot use.
            if all(isinstance(part, types.ClauseRegex) and part.regex.startswith("^(?!") for part in rest):
                return patterns(first)
        case types.ClauseRegex():
            return regex_patterns(clause.regex)
    sys.exit(f"cannot convert {clause}")


def regex_patterns(regex: str) -> list[str]:
    if choice := re.search(r"\[([^\]]+)\]", regex):
        return [p for char in choice[1] for p in regex_patterns(regex[: choice.start()] + char + regex[choice.end() :])]
    text = re.sub(r"\\d(?:\{(\d+)\})?", lambda digits: "#" * int(digits[1] or 1), regex).replace("\\.", ".")
    text = text[1:] if text.startswith("^") else f"*{text}"
    text = text[:-1] if text.endswith("$") else f"{text}*"
    if not re.fullmatch(r"\*?[\w#.:/@~-]+\*?", text):
        sys.exit(f"cannot convert {regex}")
    return [text]


def tiers(price: types.ModelPrice) -> list[dict[str, float]]:
    """One full set of rates for each prompt size at which any rate changes."""
    rates = {ours: rate for ours, theirs in RATES.items() if (rate := vars(price).get(theirs)) is not None}
    starts = {tier.start for rate in rates.values() if isinstance(rate, types.TieredPrices) for tier in rate.tiers}

    def above(start: int, rate: object) -> float:
        if isinstance(rate, types.TieredPrices):
            rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= start)][-1]
        return float(str(rate))

    sets = [{"above": start} | {n: above(start, rate) for n, rate in rates.items()} for start in sorted({0} | starts)]
    del sets[0]["above"]
    return sets


def second_of_day(moment: time) -> int:
    utc = datetime.combine(datetime.now(UTC), moment, moment.tzinfo or UTC).astimezone(UTC)
    return utc.hour * 3600 + utc.minute * 60 + utc.second


def periods(model: types.ModelInfo) -> list[dict[str, object]]:
    """Nothing for a model that is not priced by the tokens that go in and out."""
    if model.id.endswith(":free"):
        return [{"tiers": [{"input": 0, "output": 0}]}]
    found: list[dict[str, object]] = []
    for price in model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]:
        rates = tiers(price.prices)
        if not {"input", "output"} <= rates[0].keys():
            return []
        period: dict[str, object] = {"tiers": rates}
        if isinstance(price.constraint, types.StartDateConstraint):
            period["from"] = int(datetime.combine(price.constraint.start_date, time(), UTC).timestamp())
        elif price.constraint is not None:
            period["daily"] = [second_of_day(price.constraint.start_time), second_of_day(price.constraint.end_time)]
        found.append(period)
    return found


def main(folder: Path) -> None:
    by_id = {provider.id: provider for provider in providers}
    with (folder / "prices.tsv").open("w") as out:
        for theirs, (ours, prefix) in PROVIDERS.items():
            for model in by_id[theirs].models:
                if model.id.startswith(prefix) and (prices := periods(model)):
                    facts = json.dumps({"context": model.context_window, "price": prices}, separators=(",", ":"))
                    print(ours, "|".join(patterns(model.match)).lower(), facts, sep="\t", file=out)
    package = metadata.distribution("genai-prices")
    source = f"prices.tsv is trimmed from genai-prices {package.version} (https://github.com/pydantic/genai-prices)."
    (folder / "NOTICE").write_text(f"{source}\n\n{package.read_text('licenses/LICENSE')}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
