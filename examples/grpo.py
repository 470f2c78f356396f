"""Train a language model with TRL's GRPO to find the card that completes a trio.

trio prompts prompts.jsonl
python examples/grpo.py prompts.jsonl
"""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from trio_env.toolkits import exit_without

exit_without("grpo")

import argparse
from pathlib import Path

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from trio_env.text.training import probe_reward


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompts", help="a file from `trio prompts`")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--replies", type=int, default=8, help="to each prompt, to compare")
    parser.add_argument("--max-tokens", type=int, default=32, help="in a reply")
    parser.add_argument("--out", type=Path, default=Path("runs/grpo"), help="a new folder")
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists already: choose another --out")

    config = GRPOConfig(
        output_dir=str(args.out),
        max_steps=args.steps,
        num_generations=args.replies,
        per_device_train_batch_size=args.replies,
        max_completion_length=args.max_tokens,
        learning_rate=1e-5,
        bf16=torch.cuda.is_available(),
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    prompts = Dataset.from_json(args.prompts)
    trainer = GRPOTrainer(args.model, probe_reward, config, train_dataset=prompts)
    trainer.train()
    trainer.save_model()
    print(f"Saved the model in {args.out}. To score it, serve it: transformers serve {args.out}")


if __name__ == "__main__":
    main()
