/* What cuBLAS can't do to a product of T: Where (keep, alpha * product, fill) + beta * addend.
 * The result may be the product, if that is in the same order. */
#include "places.cuh"

struct Args
{
  const T *product, *addend; /* the addend and @keep may be NULL */
  const u8 *keep;
  T *result;
  Places in_product, in_addend, in_keep;
  i64 n_elements;
  double alpha, beta, fill;
  i64 inverts;
};

KERNEL
{
  FOR_EACH (i, args.n_elements)
    {
      double value = args.alpha * args.product[place_of (args.in_product, i)];

      if (args.keep != 0 && (args.keep[place_of (args.in_keep, i)] != 0) == (args.inverts != 0))
        value = args.fill;
      if (args.addend != 0)
        value += args.beta * args.addend[place_of (args.in_addend, i)];
      args.result[i] = (T) value;
    }
}
