"""Real translation architectures, small enough to build in a test."""

import json
import string

import sentencepiece
import torch
import transformers

SENTENCES = ["no fever", "the knee is sore", "ok", "he fell off a ladder", "rest", "ice it", "a mild rash", "see me"]


def write_translators(folder):
    """A tiny M2M-100 in `m2m` and a tiny Marian in `opus-en-de`, with their real tokenizers."""
    pieces, vocab = folder / "pieces.model", folder / "vocab.json"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES), model_prefix=folder / "pieces", model_type="char", minloglevel=2
    )
    names = ["<s>", "<pad>", "</s>", "<unk>", "\u2581", *string.ascii_lowercase]
    vocab.write_text(json.dumps({name: index for index, name in enumerate(names)}))
    sizes = {"d_model": 16, "init_std": 0.2, "pad_token_id": 1, "eos_token_id": 2, "max_position_embeddings": 512}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        m2m = transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(vocab_size=140, **sizes))
        marian = transformers.MarianMTModel(
            transformers.MarianConfig(vocab_size=31, decoder_start_token_id=1, forced_eos_token_id=None, **sizes)
        )
    for name, model, tokenizer in [
        ("m2m", m2m, transformers.M2M100Tokenizer(str(vocab), str(pieces))),
        ("opus-en-de", marian, transformers.MarianTokenizer(str(pieces), str(pieces), str(vocab))),
    ]:
        # A little practice at copying, so that sentences end, each in its own time. The last one never does.
        tokenizer.tgt_lang = "fr"
        batch = tokenizer(SENTENCES, text_target=[*SENTENCES[:-1], "a" * 40], padding=True, return_tensors="pt")
        optimizer = torch.optim.Adam(model.eval().parameters(), 0.02)
        for _ in range(60):
            optimizer.zero_grad()
            model(**batch).loss.backward()
            optimizer.step()
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder
