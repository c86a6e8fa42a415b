"""Exports well-known models to ONNX as their users would, with dynamic axes.

    python tests/export_models.py FOLDER [NAME]...

Weights come from the Hugging Face hub. A model whose weights can't be had gets seeded ones, with a
warning. Files that are already in FOLDER are kept.
"""

import argparse
import shutil
import sys
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

IMAGES = {"image": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
TOKENS = (torch.ones(2, 8, dtype=torch.int64), {0: "batch", 1: "sequence"})


class FirstOutput(torch.nn.Module):
    """Gives a transformers model positional inputs and one output."""

    def __init__(self, model, *keywords):
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *inputs):
        return self.model(**dict(zip(self.keywords, inputs, strict=True)), return_dict=False)[0]


def real_or_seeded(name, real, seeded):
    try:
        return real()
    except (OSError, RuntimeError) as error:
        print(f"{name} gets seeded weights: {str(error).splitlines()[0]}", file=sys.stderr)
        torch.manual_seed(0)
        return seeded()


def seeded_cnn(name):
    """Statistics from seeded images keep the activations of an untrained network alive."""
    model = timm.create_model(name).train()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
            torch.nn.init.uniform_(module.bias, 0.0, 1.0)
    model(torch.randn(4, 3, 224, 224))
    return model


def cnn(name):
    return real_or_seeded(
        name, lambda: timm.create_model(name, pretrained=True), lambda: seeded_cnn(name)
    )


def transformer(kind, name, **config):
    return real_or_seeded(
        name, lambda: kind.from_pretrained(name), lambda: kind(kind.config_class(**config))
    )


def export(model, inputs, path, opset):
    torch.onnx.export(
        model.eval(),
        tuple(example for example, _ in inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        opset_version=opset,
        dynamo=False,
    )


def resnet50(path):
    export(cnn("resnet50.a1_in1k"), IMAGES, path, 17)


def mobilenetv2(path):
    export(cnn("mobilenetv2_100.ra_in1k"), IMAGES, path, 17)


def vit(path):
    """Before opset 17, LayerNorm is spelled out."""
    model = transformer(transformers.ViTForImageClassification, "google/vit-base-patch16-224")
    export(FirstOutput(model, "pixel_values"), IMAGES, path, 14)


def minilm(path):
    name = "Xenova/all-MiniLM-L6-v2"

    def export_seeded():
        inputs = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], TOKENS)
        config = transformers.BertConfig(
            hidden_size=384, num_hidden_layers=6, intermediate_size=1536
        )
        export(FirstOutput(transformers.BertModel(config), *inputs), inputs, path, 14)

    real_or_seeded(
        name, lambda: shutil.copyfile(hf_hub_download(name, "onnx/model.onnx"), path), export_seeded
    )


def distilgpt2(path):
    model = transformer(transformers.GPT2LMHeadModel, "distilbert/distilgpt2", n_layer=6)
    model.config.use_cache = False
    inputs = dict.fromkeys(["input_ids", "attention_mask"], TOKENS)
    export(FirstOutput(model, *inputs), inputs, path, 17)


def main():
    models = {model.__name__: model for model in (minilm, mobilenetv2, resnet50, distilgpt2, vit)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(models)}")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or models:
        path = arguments.folder / f"{name}.onnx"
        if not path.exists():
            partial = path.with_suffix(".part")
            with torch.no_grad():
                models[name](str(partial))
            partial.rename(path)


if __name__ == "__main__":
    main()
