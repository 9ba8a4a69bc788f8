"""Backpropagation, in the notation of chapter 2 of Nielsen's "Neural Networks and Deep Learning".

The forward pass computes, from the first layer to the last:

    zˡ = wˡ aˡ⁻¹ + bˡ                     weighted input             layers.py  Dense.forward
    aˡ = σ(zˡ)                            activation                 layers.py  Sigmoid.forward

The backward pass computes the error δˡ = ∂C/∂zˡ from the last layer to the first, and from it the gradient of the
cost C. Each equation is one application of the chain rule:

    δᴸ = ∇ₐC ⊙ σ′(zᴸ)              BP1    error of the last layer    losses.py  Quadratic.compute_delta
    δˡ = ((wˡ⁺¹)ᵀ δˡ⁺¹) ⊙ σ′(zˡ)   BP2    error one layer earlier    layers.py  Dense.backward, Sigmoid.backward
    ∂C/∂bˡ = δˡ                    BP3    gradient of the biases     layers.py  Dense.compute_gradient
    ∂C/∂wˡ = δˡ (aˡ⁻¹)ᵀ            BP4    gradient of the weights    layers.py  Dense.compute_gradient

⊙ is the elementwise product, `*` in NumPy. The update, w → w − η ∂C/∂w, is `SGD` in training/optimizers.py.

Read layers.py, then `Quadratic` in losses.py, then `Network.backpropagate` in network.py, which applies the four
equations in order. gradient_check.py verifies the result numerically. convolution.py, pooling.py, dropout.py and
extra_layers.py define layers beyond that chapter, with the same `forward` and `backward`.
"""
