"""LoKI's second stage: a fine-tuned T5 or BART turns the names of the chosen attributes into a template."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from threading import Lock

import torch
from safetensors import SafetensorError
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig
from transformers.utils import logging

from ringtrace.errors import InputError

MAX_TOKENS = 384
BATCH = 8
_REMEMBERED = 10_000


class Writer:
    def __init__(self, source: str | Path) -> None:
        """`source` is a folder or a name on the Hugging Face hub. Only safetensors are read, and no code is run."""
        logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            self._model = AutoModelForSeq2SeqLM.from_pretrained(source, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"{source}: not a T5 or BART model with safetensors weights: {error}") from None
        # A base model's settings for summaries, such as a ban on repeated phrases, would break placeholders.
        kept = ("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id")
        self._model.generation_config = GenerationConfig(
            **{name: getattr(self._model.generation_config, name) for name in kept}
        )
        self._written: dict[str, str] = {}
        self._lock = Lock()

    def fits(self, text: str) -> bool:
        return len(self._tokenizer(text, verbose=False)["input_ids"]) <= MAX_TOKENS

    def train(
        self,
        pairs: Sequence[tuple[str, str]],
        steps: int,
        rate: float,
        seed: int,
        progress: Callable[[int, float], None],
    ) -> None:
        """Dropout stays off and the embeddings stay fixed: on a CPU that nearly halves the time of a step."""
        self._model.get_input_embeddings().requires_grad_(False)
        parameters = [parameter for parameter in self._model.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(parameters, lr=rate, weight_decay=0, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / 10, 1, 2 * (1 - step / steps))
        )
        random = Random(seed)  # noqa: S311
        for step in range(1, steps + 1):
            drawn = sorted(random.choices(pairs, k=BATCH), key=lambda pair: len(pair[1]))
            optimiser.zero_grad()
            # The short half and the long half are padded apart.
            loss = self._backward(drawn[: BATCH // 2]) + self._backward(drawn[BATCH // 2 :])
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimiser.step()
            schedule.step()
            progress(step, loss / 2)
        self._written.clear()

    def _backward(self, pairs: Sequence[tuple[str, str]]) -> float:
        sources, targets = (
            self._tokenizer([*texts], padding=True, return_tensors="pt") for texts in zip(*pairs, strict=True)
        )
        labels = targets["input_ids"].masked_fill(targets["attention_mask"] == 0, -100)
        loss = self._model(sources["input_ids"], sources["attention_mask"], labels=labels).loss
        loss.backward()
        return float(loss.detach())

    def write(self, prompts: Sequence[str]) -> list[str]:
        """Greedy, so a prompt always gives the same template. Prompts hold no value, so many cases share one."""
        with self._lock, torch.inference_mode():
            if len(self._written) > _REMEMBERED:
                self._written.clear()
            new = sorted({*prompts} - self._written.keys(), key=lambda prompt: (len(prompt), prompt))
            for start in range(0, len(new), 4 * BATCH):
                batch = new[start : start + 4 * BATCH]
                encoded = self._tokenizer(batch, padding=True, return_tensors="pt")
                # A template is a few times as long as its prompt; a model that rambles is stopped early.
                limit = min(MAX_TOKENS, 32 + 5 * encoded["input_ids"].shape[1])
                output = self._model.generate(
                    encoded["input_ids"], attention_mask=encoded["attention_mask"], max_new_tokens=limit
                )
                self._written.update(
                    zip(batch, self._tokenizer.batch_decode(output, skip_special_tokens=True), strict=True)
                )
            return [self._written[prompt] for prompt in prompts]

    def save(self, folder: Path) -> None:
        self._model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
