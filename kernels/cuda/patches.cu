/* Gathers a tile of a convolution's patches of T (im2col). An entry of a patch is a channel of the
 * group and a tap. The order is [image][group][entry][pixel], or if it is folded
 * [image][pixel][group][entry]. */
#include "windows.cuh"

struct Args
{
  const T *x; /* from the tile's first image on */
  T *patches;
  Window window;
  Divisor n_groups, n_entries, n_pixels;
  i64 first_entry, first_pixel, group_channels, n_items;
  i64 is_folded;
};

KERNEL
{
  FOR_EACH (i, args.n_items)
    {
      i64 image = i, pixel = args.is_folded ? 0 : take (&image, args.n_pixels);
      i64 channel = args.first_entry + take (&image, args.n_entries);
      i64 group = take (&image, args.n_groups);
      Point tap = TAKE_POINT (&channel, args.window, kernel), out;

      pixel += args.first_pixel + (args.is_folded ? take (&image, args.n_pixels) : 0);
      out = TAKE_POINT (&pixel, args.window, output);
      channel += (image * args.n_groups.value + group) * args.group_channels;
      args.patches[i] = read_padded (args.window, args.x, channel, out, tap);
    }
}
