"""Equations 3 to 7, each against a computation by hand or by brute force."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from det.nn import (
    AllPairs,
    DETBlock,
    InfoNCEOperator,
    L1Operator,
    L2Operator,
    Neighbors,
    SemanticEncoder,
    SemanticOperator,
    StructuralEncoder,
    fetching_loss,
    semantic_search,
)
from det.nn.fetching import Adjacency
from det.nn.functional import dots, dropout
from det.nn.search import _top

close = torch.testing.assert_close
A, B = torch.tensor([[1.0, -1, 1, -1]]), torch.tensor([[1.0, 1, -1, -1]])  # normalised already; |A - B| = 0, 2, 2, 0
OPERATORS = [SemanticOperator, InfoNCEOperator, L1Operator, L2Operator]


def norm(x):
    return F.layer_norm(x, x.shape[-1:])


def scrambled(module):
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.5)
    return module.eval()


def test_equation_4_by_hand():
    operator = SemanticOperator(4)
    operator.w_l.data = torch.tensor([1.0, 2, 3, 4])
    operator.w_m.data = torch.tensor([[1.0, 0, 0, 0], [0, 0, 5, 0], [0, 0, 0, 0], [0, 0, 0, 2]])
    distance, bilinear = 2 * 2 + 2 * 3, 1 + 5 + 2
    assert operator(A, B).item() == pytest.approx((0.1 * distance + 0.9 * bilinear) / math.sqrt(4), abs=1e-3)
    assert operator(3 * A + 7, B).item() == pytest.approx(operator(A, B).item(), abs=1e-3)


@pytest.mark.parametrize(("kind", "gap"), [(InfoNCEOperator, 4 / 2), (L1Operator, 4 / 2), (L2Operator, math.sqrt(8))])
def test_other_operators_by_hand(kind, gap):
    operator = kind(4)
    assert (operator(A, A) - operator(A, B)).item() == pytest.approx(gap, abs=1e-3)


def test_the_distance_term_trains_its_weights_but_not_the_states():
    operator, a = SemanticOperator(4, alpha=1.0), A.clone().requires_grad_()
    operator(a, B).sum().backward()
    assert not a.grad.any()
    close(operator.w_l.grad, torch.tensor([0.0, 1, 1, 0]), atol=1e-3, rtol=0)


def test_equation_3_is_torchs_multi_head_attention():
    encoder, x, states = scrambled(StructuralEncoder(8, heads=2)), torch.randn(3, 8), torch.randn(3, 5, 8)
    mask = torch.arange(5) < torch.tensor([[5], [2], [1]])
    reference = nn.MultiheadAttention(8, 2, bias=False, batch_first=True)
    reference.in_proj_weight.data = torch.cat([encoder.query.weight, encoder.key.weight, encoder.value.weight])
    reference.out_proj.weight.data = torch.eye(8)
    summary, weights = reference(norm(x)[:, None], states, states, ~mask, average_attn_weights=False)
    close(encoder.attend(x, Neighbors(states, mask)), (summary[:, 0], weights[:, :, 0]))


def test_a_bias_is_added_to_the_structural_scores():
    encoder, x, bias = scrambled(StructuralEncoder(8, heads=2)), torch.randn(1, 4, 8), torch.randn(1, 2, 4, 4)
    q, k, v = (m(norm(x)).view(1, 4, 2, 4).transpose(1, 2) for m in (encoder.query, encoder.key, encoder.value))
    expected = F.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)
    close(encoder.attend(x, AllPairs(torch.ones(1, 4, dtype=torch.bool), bias))[0], expected)


def test_equation_7_by_brute_force():
    encoder, x, states = scrambled(SemanticEncoder(8)), torch.randn(3, 8), norm(torch.randn(3, 4, 8))
    counts, operator = [4, 2, 0], encoder.operator
    summary, _ = encoder.attend(x, Neighbors(states, torch.arange(4) < torch.tensor(counts)[:, None]))
    for centre, others, count, found in zip(norm(x), states, counts, summary, strict=True):
        f = [0.1 * (centre - v).abs() @ operator.w_l + 0.9 * centre @ operator.w_m @ v for v in others[:count]]
        shares = [torch.exp(score / math.sqrt(8)) for score in f]
        expected = sum((share / sum(shares) * v for share, v in zip(shares, others, strict=False)), torch.zeros(8))
        close(found, expected, atol=1e-4, rtol=1e-4)


def test_semantic_heads_share_out_the_bilinear_term():
    operator, a, b = scrambled(InfoNCEOperator(8)), norm(torch.randn(3, 8)), norm(torch.randn(5, 8))
    halves = [(a @ operator.w_m)[:, half] @ b[:, half].T / math.sqrt(4) for half in (slice(4), slice(4, 8))]
    close(operator.score(a, b, heads=2), torch.stack(halves) + operator.offset)


@pytest.mark.parametrize("operator", [None, *OPERATORS])
@pytest.mark.parametrize("heads", [1, 2])
def test_the_three_layouts_agree(operator, heads):
    encoder = scrambled(StructuralEncoder(8, heads) if operator is None else SemanticEncoder(8, heads, operator(8)))
    x, seen = torch.randn(5, 8), torch.tensor([True, True, False, True, False])
    padded = encoder(x, Neighbors(norm(x).expand(5, 5, 8), seen.expand(5, 5)))
    close(encoder(x, seen[:, None].expand(5, 5).nonzero().T), padded, atol=1e-3, rtol=1e-3)
    close(encoder(x[None], AllPairs(seen[None]))[0], padded, atol=1e-3, rtol=1e-3)


def test_equation_5_by_brute_force():
    operator, x, near, far = scrambled(SemanticOperator(8)), torch.randn(1, 8), torch.randn(3, 8), torch.randn(2, 8)
    local = Neighbors(near[None], torch.tensor([[True, True, False]]))
    remote = Neighbors(far[None], torch.tensor([[True, True]]))
    pull = sum(-math.log(operator(x, v[None]).sigmoid().item()) for v in near[:2]) / 2
    push = sum(-math.log(1 - operator(x, v[None]).sigmoid().item()) for v in far) / 2
    assert fetching_loss(operator, x, local, remote).item() == pytest.approx(pull + push, rel=1e-5)


@pytest.mark.parametrize("kind", OPERATORS)
@pytest.mark.parametrize("shortlist", [0, 20])
@pytest.mark.parametrize("chunk", [500, 2**22])
def test_equation_6_by_brute_force(kind, shortlist, chunk, monkeypatch):
    monkeypatch.setattr("det.nn.search.numbers_at_once", lambda _: chunk)
    operator, x, edge_index = scrambled(kind(8)), torch.randn(20, 8), torch.randint(20, (2, 30))
    linked = {frozenset(edge) for edge in edge_index.T.tolist()}
    for node, found in enumerate(semantic_search(operator, x, edge_index, 3, shortlist).tolist()):
        remote = [other for other in range(20) if other != node and {node, other} not in linked]
        assert found == sorted(remote, key=lambda other: -operator(x[[node]], x[[other]]).item())[:3]


@pytest.mark.parametrize("shortlist", [0, 8])
def test_search_with_fewer_remote_nodes_than_asked(shortlist):
    path = torch.tensor([[0, 1], [1, 2]])
    found = semantic_search(SemanticOperator(4), torch.randn(3, 4), path, 4, shortlist)
    assert found.tolist() == [[2, -1, -1, -1], [-1, -1, -1, -1], [0, -1, -1, -1]]


def test_remote_pairs():
    nodes = torch.arange(3)
    remote = Adjacency(torch.tensor([[0, 1], [1, 0]]), 3).remote(nodes[:, None], nodes)
    assert remote.nonzero().tolist() == [[0, 2], [1, 2], [2, 0], [2, 1]]


def test_a_block_is_structural_then_semantic():
    block, x = scrambled(DETBlock(8)), torch.randn(4, 8)
    near, far = torch.randint(4, (2, 6)), torch.randint(4, (2, 6))
    assert (type(block.first), type(block.second)) == (StructuralEncoder, SemanticEncoder)
    close(block(x, near, far), block.second(block.first(x, near), far))


def test_an_ablation_keeps_the_depth():
    assert [type(m) for m in DETBlock(8, semantic=False).children()] == [StructuralEncoder] * 2
    assert [type(m) for m in DETBlock(8, structural=False).children()] == [SemanticEncoder] * 2


@pytest.mark.parametrize("p", [0.001, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(p):
    dropped = dropout(torch.ones(500_001), p, training=True)
    assert (dropped == 0).float().mean().item() == pytest.approx(p, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)


def test_the_quick_top_of_a_wide_table_is_torchs():
    scores = torch.randn(20, 1003)
    scores[0, -1] = 9  # among the columns that fill no group
    assert torch.equal(_top(scores, 5)[1].sort().values, scores.topk(5).indices.sort().values)


def test_dots_and_its_gradient_are_those_of_a_matrix_product():
    a, b = (torch.randn(*shape, 5, dtype=torch.double, requires_grad=True) for shape in ((2, 3), (1, 4)))
    assert torch.allclose(dots(a, b), torch.einsum("sqd,kd->sqk", a, b[0]))
    assert torch.autograd.gradcheck(dots, (a, b))
